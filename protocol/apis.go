package protocol

import (
	"iter"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Frame limits. Only Produce may fill socket.request.max.bytes.
const (
	smallFrame   = 256 << 10
	controlFrame = 8 << 20
	anyFrame     = math.MaxInt32
)

// An API is a request type with the versions that the broker serves.
type API struct {
	Key           kmsg.Key
	Min, Max      int16
	MaxFrameBytes int
}

// apis is indexed by key. Maxima are Kafka 4.4's. Minima are too, except where
// clients of ZooKeeper-era clusters send a lower version by default.
var apis = [...]struct {
	min, max      int16
	maxFrameBytes int
}{
	kmsg.Produce:                      {3, 13, anyFrame},
	kmsg.Fetch:                        {4, 18, controlFrame},
	kmsg.ListOffsets:                  {1, 11, controlFrame},
	kmsg.Metadata:                     {0, 13, controlFrame},
	kmsg.OffsetCommit:                 {1, 10, controlFrame},
	kmsg.OffsetFetch:                  {1, 10, controlFrame},
	kmsg.FindCoordinator:              {0, 6, controlFrame},
	kmsg.JoinGroup:                    {0, 9, controlFrame},
	kmsg.Heartbeat:                    {0, 4, smallFrame},
	kmsg.LeaveGroup:                   {0, 5, controlFrame},
	kmsg.SyncGroup:                    {0, 5, controlFrame},
	kmsg.DescribeGroups:               {0, 6, controlFrame},
	kmsg.ListGroups:                   {0, 5, smallFrame},
	kmsg.SASLHandshake:                {0, 1, smallFrame},
	kmsg.ApiVersions:                  {0, 5, smallFrame},
	kmsg.CreateTopics:                 {0, 7, controlFrame},
	kmsg.DeleteTopics:                 {0, 6, controlFrame},
	kmsg.DeleteRecords:                {0, 2, controlFrame},
	kmsg.InitProducerID:               {0, 5, smallFrame},
	kmsg.OffsetForLeaderEpoch:         {2, 4, controlFrame},
	kmsg.AddPartitionsToTxn:           {0, 5, controlFrame},
	kmsg.AddOffsetsToTxn:              {0, 4, smallFrame},
	kmsg.EndTxn:                       {0, 5, smallFrame},
	kmsg.WriteTxnMarkers:              {1, 2, controlFrame},
	kmsg.TxnOffsetCommit:              {0, 6, controlFrame},
	kmsg.DescribeACLs:                 {0, 3, smallFrame},
	kmsg.CreateACLs:                   {0, 3, controlFrame},
	kmsg.DeleteACLs:                   {0, 3, controlFrame},
	kmsg.DescribeConfigs:              {0, 4, controlFrame},
	kmsg.AlterConfigs:                 {0, 2, controlFrame},
	kmsg.DescribeLogDirs:              {1, 5, controlFrame},
	kmsg.SASLAuthenticate:             {0, 2, controlFrame},
	kmsg.CreatePartitions:             {0, 3, controlFrame},
	kmsg.DeleteGroups:                 {0, 3, controlFrame},
	kmsg.ElectLeaders:                 {0, 2, controlFrame},
	kmsg.IncrementalAlterConfigs:      {0, 1, controlFrame},
	kmsg.AlterPartitionAssignments:    {0, 1, controlFrame},
	kmsg.ListPartitionReassignments:   {0, 0, controlFrame},
	kmsg.OffsetDelete:                 {0, 0, controlFrame},
	kmsg.DescribeClientQuotas:         {0, 1, smallFrame},
	kmsg.AlterClientQuotas:            {0, 1, controlFrame},
	kmsg.DescribeUserSCRAMCredentials: {0, 0, controlFrame},
	kmsg.AlterUserSCRAMCredentials:    {0, 0, controlFrame},
	kmsg.DescribeQuorum:               {0, 2, smallFrame},
	kmsg.UpdateFeatures:               {0, 2, smallFrame},
	kmsg.DescribeCluster:              {0, 2, smallFrame},
	kmsg.DescribeProducers:            {0, 0, controlFrame},
	kmsg.UnregisterBroker:             {0, 0, smallFrame},
	kmsg.DescribeTransactions:         {0, 0, controlFrame},
	kmsg.ListTransactions:             {0, 2, smallFrame},
	kmsg.ConsumerGroupHeartbeat:       {0, 1, controlFrame},
	kmsg.ConsumerGroupDescribe:        {0, 1, controlFrame},
	kmsg.ListConfigResources:          {0, 1, smallFrame},
	kmsg.DescribeTopicPartitions:      {0, 0, controlFrame},
	kmsg.ShareGroupHeartbeat:          {1, 1, controlFrame},
	kmsg.ShareGroupDescribe:           {1, 1, controlFrame},
	kmsg.ShareFetch:                   {1, 2, controlFrame},
	kmsg.ShareAcknowledge:             {1, 2, controlFrame},
	kmsg.InitializeShareGroupState:    {0, 0, controlFrame},
	kmsg.ReadShareGroupState:          {0, 0, controlFrame},
	kmsg.WriteShareGroupState:         {0, 1, controlFrame},
	kmsg.DeleteShareGroupState:        {0, 0, controlFrame},
	kmsg.ReadShareGroupStateSummary:   {0, 1, controlFrame},
	kmsg.DescribeShareGroupOffsets:    {0, 1, controlFrame},
	kmsg.AlterShareGroupOffsets:       {0, 0, controlFrame},
	kmsg.DeleteShareGroupOffsets:      {0, 0, controlFrame},
}

// Lookup returns the API with that key, if it is served.
func Lookup(key kmsg.Key) (API, bool) {
	if key < 0 || int(key) >= len(apis) || apis[key].maxFrameBytes == 0 {
		return API{}, false
	}
	row := apis[key]
	return API{key, row.min, row.max, row.maxFrameBytes}, true
}

// APIs yields every served API in key order.
func APIs() iter.Seq[API] {
	return func(yield func(API) bool) {
		for key := range apis {
			if api, ok := Lookup(kmsg.Key(key)); ok && !yield(api) {
				return
			}
		}
	}
}

// AdvertisedMin is the lowest version that ApiVersions reports. Kafka lists
// Produce from 0, or older librdkafka silently stops compressing (KAFKA-18659).
func (a API) AdvertisedMin() int16 {
	if a.Key == kmsg.Produce {
		return 0
	}
	return a.Min
}
