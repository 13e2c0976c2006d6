package broker_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/kafkatest"
)

func TestAutoCreationCanBeSwitchedOff(t *testing.T) {
	conn := dial(t, kafkatest.Start(t, kafkatest.Setting("auto.create.topics.enable", "false")).Addr())
	topic, req := kmsg.NewMetadataRequestTopic(), kmsg.NewPtrMetadataRequest()
	topic.Topic = new("absent")
	req.AllowAutoTopicCreation, req.Topics = true, append(req.Topics, topic)
	for _, req.Version = range []int16{1, 13} { // without the request's flag, and with it
		if code := must(req.RequestWith(t.Context(), conn)).Topics[0].ErrorCode; code != kerr.UnknownTopicOrPartition.Code {
			t.Errorf("v%d: error code %d", req.Version, code)
		}
	}
	req.Topics = nil
	if all := must(req.RequestWith(t.Context(), conn)).Topics; len(all) > 0 {
		t.Errorf("created %s", *all[0].Topic)
	}
}
