package tools

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

func consoleScripts() []Script {
	return []Script{
		{Name: "console-producer/keys-headers-and-errors", run: produceLines},
		{Name: "console-consumer/formats", run: formatRecords},
		{Name: "console-consumer/groups", run: consumeInGroups},
		{Name: "console-consumer/transactions", clusterWide: true, run: func(s *shell) {
			s.CreateTopic("a", 1)
			p := s.producer("p")
			defer p.Close()
			p.begin("a", "aborted")
			p.end(kgo.TryAbort)
			p.begin("a", "committed")
			p.end(kgo.TryCommit)
			s.consume("--topic ~a --partition 0 --from-beginning --max-messages 2")
			s.consume("--topic ~a --partition 0 --from-beginning --max-messages 1 --isolation-level read_committed")
		}},
		{Name: "broker-api-versions/names-and-versions", Brokers: 1, clusterWide: true, run: func(s *shell) {
			s.run("kafka-broker-api-versions", replace(`: (UNSUPPORTED|\d.*\])`, ": <versions>"))
			s.run("kafka-broker-api-versions", only(`\t(Metadata|Heartbeat|SaslHandshake|OffsetDelete|PushTelemetry)\(`))
		}},
	}
}

// consume leaves out the advertisement for KIP-848 with which Kafka's consumer starts.
func (s *shell) consume(options string, filters ...filter) {
	s.run("kafka-console-consumer "+options, append(filters, func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "KIP-848") })
	})...)
}

func produceLines(s *shell) {
	const (
		produce = "kafka-console-producer --topic ~a"
		keys    = " --reader-property parse.key=true --reader-property key.separator=:"
	)
	s.CreateTopic("a", 1)
	s.pipe("one\n\ntwo words\r\nno end", produce)
	s.pipe("k:v:w\n:empty\nNULL:x\ny:NULL\n", produce+keys+" --reader-property null.marker=NULL --compression-codec zstd")
	s.pipe("a:1,b:2\tk\tv\nc:\tk\tw\n", produce+" --reader-property parse.headers=true --reader-property parse.key=true --sync")
	s.pipe("k:kept\nbare\nk:lost\n", produce+keys)
	s.pipe("bare\n", produce+keys+" --reader-property ignore.error=true --compression-codec")
	s.pipe("a\tv\n", produce+" --reader-property parse.headers=true")
	s.await("~a:0:12", "kafka-get-offsets --topic ~a")
	s.consume("--topic ~a --partition 0 --offset earliest --max-messages 12 --formatter-property print.key=true " +
		"--formatter-property print.headers=true --formatter-property key.separator=|")

	s.CreateTopic("b", 3)
	s.pipe("a:1\nb:2\nc:3\nd:4\ne:5\nf:6\ng:7\n", "kafka-console-producer --topic ~b --request-required-acks 1"+keys)
	s.consume("--topic ~b --group ~g --from-beginning --max-messages 7 --formatter-property print.key=true --formatter-property print.partition=true", sorted)
}

func formatRecords(s *shell) {
	s.fill("a", 5, 2)
	s.consume("--topic ~a --partition 0 --offset 3 --max-messages 2")
	s.write("all.properties", "print.timestamp=true\nprint.partition=true\nprint.offset=true\nprint.delivery=true\nprint.epoch=true\nprint.headers=true\nprint.key=true")
	s.consume("--topic ~a --partition 1 --from-beginning --max-messages 2 --formatter-config @all.properties")
	s.consume("--topic ~a --partition 1 --from-beginning --max-messages 2 --formatter-property print.value=false " +
		"--formatter-property print.offset=true --formatter-property line.separator=;")
	s.consume("--topic ~a --partition 1 --timeout-ms 100")

	const numbers = "--topic ~b --partition 0 --from-beginning --max-messages 2 --value-deserializer org.apache.kafka.common.serialization."
	s.CreateTopic("b", 1)
	s.pipe("12345678\nabcd\n", "kafka-console-producer --topic ~b")
	for _, kind := range []string{"Long", "Integer", "Double", "Float"} {
		s.consume(numbers + kind + "Deserializer --skip-message-on-error")
	}
	s.consume(numbers + "LongDeserializer")
}

func consumeInGroups(s *shell) {
	s.fill("a", 5, 0)
	s.fill("b", 1)
	s.consume("--topic ~a --group ~g --from-beginning --max-messages 2")
	s.run("kafka-consumer-groups --describe --group ~g", sorted)
	s.consume("--topic ~a --group ~g --from-beginning --max-messages 3")
	s.run("kafka-consumer-groups --describe --group ~g", sorted)
	s.consume("--include ~[ab] --group ~h --from-beginning --max-messages 6", sorted)
	s.consume("--topic ~a --group ~g --from-beginning --command-property auto.offset.reset=latest")
}
