package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const (
	// The map shows the mapRows topics that are worst off, in at most mapCells cells each.
	mapRows  = 24
	mapCells = 100
)

// A health is a partition's, from best to worst.
type health int

const (
	inSync health = iota
	underReplicated
	belowMinISR
	offline
)

func healthOf(p *metadata.Partition) health {
	switch {
	case p.Leader == metadata.NoLeader:
		return offline
	case len(p.ISR) < p.MinISR:
		return belowMinISR
	case len(p.ISR) < p.ReplicationFactor():
		return underReplicated
	}
	return inSync
}

// A census counts partitions by health.
type census [offline + 1]int

func censusOf(partitions []metadata.Partition) (c census) {
	for i := range partitions {
		c[healthOf(&partitions[i])]++
	}
	return c
}

func (c census) worst() health {
	worst := offline
	for worst > inSync && c[worst] == 0 {
		worst--
	}
	return worst
}

type brokerRow struct {
	ID        int32  `json:"id"`
	Address   string `json:"address"`
	Rack      string `json:"rack"`
	Live      bool   `json:"live"`
	Leaders   int    `json:"leaders"`
	Replicas  int    `json:"replicas"`
	OutOfSync int    `json:"outOfSync"`
}

type mapRow struct {
	Topic      string `json:"topic"`
	Partitions int    `json:"partitions"`
	Census     census `json:"census"`
	// Step is how many partitions a cell stands for.
	Step  int       `json:"step"`
	Cells []mapCell `json:"cells"`
}

// A mapCell shows the worst of its partitions.
type mapCell struct {
	placement
	Troubled int `json:"troubled"`
}

type placement struct {
	Partition int32   `json:"partition"`
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	ISR       []int32 `json:"isr"`
	Health    health  `json:"health"`
}

func placementOf(topic *metadata.Topic, index int32) placement {
	p := &topic.Partitions[index]
	return placement{index, p.Leader, p.Replicas, listOf(p.ISR), healthOf(p)}
}

type overview struct {
	ClusterID  string       `json:"clusterId"`
	Controller int32        `json:"controller"`
	Brokers    []*brokerRow `json:"brokers"`
	Topics     int          `json:"topics"`
	Census     census       `json:"census"`
	Map        []mapRow     `json:"map"`
	// Matching counts the topics that the map would show if it had room.
	Matching int `json:"matching"`
}

func (v *view) overview(r *http.Request) (any, error) {
	o := overview{ClusterID: v.image.ClusterID, Controller: v.home.Controller(), Brokers: []*brokerRow{}}
	brokers := map[int32]*brokerRow{}
	for b := range v.image.Brokers() {
		row := &brokerRow{ID: b.ID, Rack: b.Rack, Live: b.IsLive()}
		if endpoint, ok := b.Endpoint(v.server.parts.Config.HTTP.SecuredAs); ok {
			row.Address = endpoint.Address()
		}
		brokers[b.ID], o.Brokers = row, append(o.Brokers, row)
	}
	wanted := filterOf(r)
	for _, topic := range v.visibleTopics() {
		row := mapRow{Topic: topic.Name, Partitions: len(topic.Partitions), Census: censusOf(topic.Partitions)}
		for h, count := range row.Census {
			o.Census[h] += count
		}
		if o.Topics++; wanted(topic.Name) {
			o.Map = append(o.Map, row)
		}
		countReplicas(topic, brokers)
	}
	slices.SortStableFunc(o.Map, func(a, b mapRow) int { return cmp.Compare(b.Census.worst(), a.Census.worst()) })
	o.Matching, o.Map = len(o.Map), listOf(o.Map[:min(len(o.Map), mapRows)])
	for i := range o.Map {
		o.Map[i].fill(v.image.Topic(o.Map[i].Topic))
	}
	return o, nil
}

// visibleTopics are in the order of their names, with the internal ones last.
func (v *view) visibleTopics() (topics []*metadata.Topic) {
	var internal []*metadata.Topic
	for topic := range v.image.Topics() {
		switch {
		case !v.may(auth.Describe, auth.Topic(topic.Name)):
		case protocol.IsInternalTopic(topic.Name):
			internal = append(internal, topic)
		default:
			topics = append(topics, topic)
		}
	}
	return append(topics, internal...)
}

func countReplicas(topic *metadata.Topic, brokers map[int32]*brokerRow) {
	for i := range topic.Partitions {
		p := &topic.Partitions[i]
		for _, id := range p.Replicas {
			b := brokers[id]
			if b == nil {
				continue
			}
			if b.Replicas++; id == p.Leader {
				b.Leaders++
			} else if !slices.Contains(p.ISR, id) {
				b.OutOfSync++
			}
		}
	}
}

func (row *mapRow) fill(topic *metadata.Topic) {
	row.Step = (row.Partitions + mapCells - 1) / mapCells
	for i := range topic.Partitions {
		p := placementOf(topic, int32(i))
		if i%row.Step == 0 {
			row.Cells = append(row.Cells, mapCell{placement: p})
		}
		cell := &row.Cells[len(row.Cells)-1]
		if p.Health > cell.Health {
			cell.placement = p
		}
		if p.Health != inSync {
			cell.Troubled++
		}
	}
}
