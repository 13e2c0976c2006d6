package scenarios

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	op "github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

// edit is an IncrementalAlterConfigs of the newest version.
func edit(resources string, edits ...string) op.IncrementalAlterConfigs {
	return op.IncrementalAlterConfigs{V: 1, Resources: resources, Edits: edits}
}

// editEach sends each edit by itself.
func editEach(resources string, edits ...string) (all steps) {
	for _, e := range edits {
		all = append(all, note(e), edit(resources, e))
	}
	return all
}

func show(resources, keys string) op.Op {
	return op.DescribeConfigs{V: 4, Resources: resources, Keys: keys, Synonyms: true}
}

// note is a line of the script's own.
type note string

func (text note) Run(s *op.State) { s.Note("%s", string(text)) }

// writeToA produces a batch to partition 0 of topic a.
func writeToA(b op.Batch) op.Op {
	return op.Produce{Version: 12, Writes: []op.Write{{Topic: "a", Batch: b}}}
}

func alterConfigsScenarios() []Scenario {
	const throttled = "leader.replication.throttled.replicas"
	return []Scenario{
		scripted("alter-configs/versions", givenTopic("a"), stepsAt(0, 2, func(v int16) steps {
			return steps{
				op.AlterConfigs{V: v, Resources: "topic:a topic:missing", Configs: []string{"segment.ms=1000", "flush.ms= 07"}},
				op.AlterConfigs{V: v, Resources: "topic:a", Configs: []string{"segment.ms=2000"}, Validate: true},
				op.AlterConfigs{V: v, Resources: "topic:a", Configs: []string{"segment.ms=0"}},
				show("topic:a", "segment.ms flush.ms retention.ms"),
				op.AlterConfigs{V: v, Resources: "topic:a"},
				show("topic:a", "segment.ms"),
			}
		})),
		scripted("alter-configs/bad-requests-change-nothing", givenTopic("a"),
			op.AlterConfigs{V: 2, Resources: "topic:a", Configs: []string{"flush.ms=1", "segment.ms"}},
			op.AlterConfigs{V: 2, Resources: "topic:a", Configs: []string{"flush.ms=1", "flush.ms=1"}},
			op.AlterConfigs{V: 2, Resources: "topic:a", Configs: []string{"flush.ms=1", "nothing=1"}},
			op.AlterConfigs{V: 2, Resources: "topic:? topic:! broker:999 broker:x logger:h logger: metrics: group: unknown:a", Validate: true},
			op.AlterConfigs{V: 2},
			show("topic:a", "flush.ms retention.ms")),
		{Name: "alter-configs/a-resource-given-twice", Run: func(s *session.Session) {
			r, req := kmsg.NewAlterConfigsRequestResource(), kmsg.NewPtrAlterConfigsRequest()
			r.ResourceType, r.ResourceName = kmsg.ConfigResourceTypeTopic, s.CreateTopic("a", 1)
			req.Version, req.Resources = 2, append(req.Resources, r, r)
			s.Send(req).AwaitWithin(patience)
		}},
		scripted("incremental-alter-configs/versions", givenTopic("a"), stepsAt(0, 1, func(v int16) steps {
			alter := func(validate bool, edits ...string) op.Op {
				return op.IncrementalAlterConfigs{V: v, Resources: "topic:a topic:missing", Edits: edits, Validate: validate}
			}
			return steps{
				alter(false, "set segment.ms=1000", "append cleanup.policy=compact", "delete flush.ms"),
				alter(true, "set segment.ms=2000"),
				alter(false, "set segment.ms=0"),
				show("topic:a", "segment.ms cleanup.policy retention.ms"),
				alter(false, "delete segment.ms=ignored", "subtract cleanup.policy=compact", "delete nothing"),
				show("topic:a", "segment.ms cleanup.policy"),
			}
		})),
		scripted("incremental-alter-configs/lists", givenTopic("a"),
			showAfterEach("cleanup.policy", "subtract cleanup.policy=compact", "append cleanup.policy=delete,compact,compact,",
				"subtract cleanup.policy=delete", "append cleanup.policy=", "subtract cleanup.policy=compact", "append cleanup.policy=",
				"append cleanup.policy=,", "set cleanup.policy=compact, delete", "subtract cleanup.policy=delete", "append cleanup.policy=none"),
			showAfterEach(throttled, "append "+throttled+"=0:1,1:1", "append "+throttled+"=*", "set "+throttled+"=0:1,0:1,1:1",
				"subtract "+throttled+"=0:1", "set "+throttled+"=*", "delete "+throttled)),
		scripted("incremental-alter-configs/bad-requests-change-nothing", givenTopic("a"),
			editEach("topic:a", "set nothing=1", "set flush.ms=x", "set flush.ms=-1", "set flush.ms", "append flush.ms=1", "subtract nothing=1",
				"append cleanup.policy", "set compression.type=none", "set remote.storage.enable=true", "set log.retention.ms=1"),
			edit("topic:a", "set flush.ms=1", "set segment.bytes=1"),
			edit("topic:a", "set flush.ms=1", "delete flush.ms"),
			edit("topic:a topic:a", "set flush.ms=1"),
			edit("topic:? topic:! topic:missing broker:999 broker:x logger:999 logger: metrics: group: unknown:a"),
			editEach("topic:? topic:! topic:missing", "append flush.ms=1", "set flush.ms=x"),
			edit(""),
			show("topic:a", "flush.ms segment.bytes cleanup.policy")),
		scripted("incremental-alter-configs/the-whole-is-judged", givenTopic("a"),
			editEach("topic:a", "set max.compaction.lag.ms=10", "set min.compaction.lag.ms=11", "set min.compaction.lag.ms=10", "set max.compaction.lag.ms=9"),
			edit("topic:a", "set "+throttled+"="+strings.Repeat("0:1,", 8190)+"0:1"),
			edit("topic:a", "append "+throttled+"=0:2"),
			edit("topic:a", "append "+throttled+"=0:3")),
		scripted("incremental-alter-configs/unknown-names-of-other-resources",
			editEach("logger:h group:g metrics:m", "set nothing=1", "append nothing=1", "delete nothing")),
		scripted("incremental-alter-configs/an-unknown-operation", givenTopic("a"), edit("topic:a", "toggle flush.ms=1"), show("topic:a", "flush.ms")),
		scripted("incremental-alter-configs/producers-see-the-change", givenTopic("a"),
			writeToA(op.Batch{Padding: 200}),
			edit("topic:a", "set max.message.bytes=200"), writeToA(op.Batch{Padding: 200}),
			edit("topic:a", "delete max.message.bytes", "set cleanup.policy=compact"), writeToA(op.Batch{Nulls: true}),
			edit("topic:a", "delete cleanup.policy", "set message.timestamp.before.max.ms=3600000"), writeToA(op.Batch{}),
			edit("topic:a", "delete message.timestamp.before.max.ms"), writeToA(op.Batch{Times: []int64{farFutureMs}}),
			edit("topic:a", "set message.timestamp.after.max.ms=9223372036854775807"), writeToA(op.Batch{Times: []int64{farFutureMs}}),
			edit("topic:a", "set compression.type=zstd", "set compression.zstd.level=19"), writeToA(op.Batch{Codec: "gzip"}),
			edit("topic:a", "set compression.type=uncompressed", "set message.timestamp.type=LogAppendTime"), writeToA(op.Batch{Codec: "lz4"}),
			edit("topic:a", "set min.insync.replicas=2"), writeToA(op.Batch{}),
			op.Fetch{Version: 12, Reads: []op.Read{{Topic: "a", Offset: 2}}}),
	}
}

const farFutureMs = int64(200 * 365 * 24 * time.Hour / time.Millisecond)

// showAfterEach follows one setting of topic a through the edits.
func showAfterEach(key string, edits ...string) (all steps) {
	for _, e := range edits {
		all = append(all, editEach("topic:a", e), op.DescribeConfigs{V: 1, Resources: "topic:a", Keys: key})
	}
	return all
}
