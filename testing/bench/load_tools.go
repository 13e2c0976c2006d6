package bench

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ottla/ottla/testing/reference"
)

const producerTool, consumerTool = "ProducerPerformance", "ConsumerPerformance"

// Each of these finds the records moved, and the MiB a second, in a tool's last line.
var (
	producerSummary = regexp.MustCompile(`(?m)^(?P<records>\d+) records sent, .*\((?P<rate>[\d.]+) MB/sec\).* 99th`)
	consumerSummary = regexp.MustCompile(`(?m), (?P<records>\d+), [\d.]+, -?\d+, \d+, (?P<rate>[\d.]+), [\d.]+$`)
)

func toolsLoad() load {
	l := load{name: "kafka-tools", brokers: 1, contenders: []*contender{ottlaUnsynced, kafka}, run: kafkaTools}
	for _, figure := range []string{producerTool + brokerCPU, producerTool + throughput, consumerTool + brokerCPU, consumerTool + throughput} {
		l.targets = append(l.targets, target{figure: figure, of: ottlaUnsynced, over: kafka})
	}
	return l
}

func kafkaTools(ctx context.Context, t *trial) error {
	to, err := t.newTopic(ctx, 1, nil)
	if err != nil {
		return err
	}
	if err := t.config.fillPageCache(t.config.BulkBytes); err != nil {
		return err
	}
	records := t.config.BulkBytes / bulkRecordBytes
	common := []string{"--bootstrap-server", strings.Join(t.Addresses(), ","), "--topic", to.name, "--num-records", fmt.Sprint(records)}
	err = t.runTool(ctx, producerTool, producerSummary, records, append(common,
		"--record-size", fmt.Sprint(bulkRecordBytes), "--throughput", "-1", "--command-property", "batch.size=524288"))
	if err != nil {
		return err
	}
	t.afterRun = append(t.afterRun, func(ctx context.Context) error {
		return t.administer(func(admin *kadm.Client) error {
			_, err := admin.DeleteGroups(ctx, to.name)
			return err
		})
	})
	return t.runTool(ctx, consumerTool, consumerSummary, records, append(common, "--group", to.name))
}

func (t *trial) runTool(ctx context.Context, tool string, summary *regexp.Regexp, records int64, args []string) error {
	installed, err := reference.Install(ctx)
	if err != nil {
		return err
	}
	var output []byte
	took, err := t.measure(func() (err error) {
		output, err = installed.LoadTool(ctx, "org.apache.kafka.tools."+tool, args...).CombinedOutput()
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", tool, err, output)
	}
	found := summary.FindStringSubmatch(string(output))
	if found == nil || found[summary.SubexpIndex("records")] != fmt.Sprint(records) {
		return fmt.Errorf("%s did not move %d records:\n%s", tool, records, output)
	}
	rate, err := strconv.ParseFloat(found[summary.SubexpIndex("rate")], 64)
	t.record(tool+throughput, "MiB/s", rate)
	if took.broker > 0 {
		t.record(tool+brokerCPU, "ms/GiB", 1000*took.broker/(float64(records)*bulkRecordBytes/gib))
	}
	return err
}
