package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A consolePage is the call that fills one of the console's pages, with a text that its answer must hold.
type consolePage struct{ name, path, holds string }

func consolePages(topic, group string) []consolePage {
	return []consolePage{
		{"Every page's status line", "/console/status", "{"},
		{"Overview", "/console/overview", "{"},
		{"Topics", "/console/topics?page=0", topic},
		{"A topic of 1,000 partitions", "/console/topic?name=" + topic, topic},
		{"Its latest records", "/console/records?topic=" + topic, "offset"},
		{"A search of it that finds nothing", "/console/records?q=nowhere&topic=" + topic, "{"},
		{"Groups", "/console/groups", group},
		{"A group that reads them all", "/console/group?id=" + group, namePrefix},
		{"Clients", "/console/clients", "bench"},
		{"/metrics", "/metrics", group},
	}
}

func consoleLoad() load {
	l := load{name: "console", contenders: []*contender{ottla}, run: browse}
	for _, page := range consolePages("", "") {
		l.targets = append(l.targets, target{figure: page.name, of: ottla, atMost: 100})
	}
	return l
}

// browse asks for each page once, since a second answer might come from a cache.
func browse(ctx context.Context, t *trial) error {
	if t.results == nil {
		return nil // each run's broker is new
	} else if err := t.startAlone(ctx, nil); err != nil {
		return err
	}
	topics, group := make([]string, manyTopics), newName()
	for i := range topics {
		to, err := t.createTopic(ctx, newName(), manyPartitions/manyTopics, nil)
		if err == nil {
			topics[i], err = to.name, to.fill(ctx, newBatch(1, smallRecordBytes), 1)
		}
		if err != nil {
			return err
		}
	}
	member, err := t.newClient(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit())
	if err != nil {
		return err
	}
	defer member.Close()
	if err := readAndCommit(ctx, member, manyPartitions); err != nil {
		return err
	}
	committed, err := kadm.NewClient(member).FetchOffsets(ctx, group)
	if err != nil || len(committed.Sorted()) != manyPartitions {
		return errors.Join(err, errors.New("the group lacks offsets"))
	} else if err := t.settle(ctx); err != nil {
		return err
	}
	for _, page := range consolePages(topics[0], group) {
		began := time.Now()
		if err := call(ctx, http.MethodGet, t.cluster.(*processes).consoleURL()+page.path, page.holds); err != nil {
			return err
		}
		t.record(page.name, "ms", milliseconds(time.Since(began)))
	}
	return nil
}

// readAndCommit has a group's member consume so many records. It commits a topic at a
// time, since the offsets of one request must fit in one batch.
func readAndCommit(ctx context.Context, member *kgo.Client, count int) error {
	byTopic := map[string][]*kgo.Record{}
	for count > 0 {
		fetches := member.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			byTopic[r.Topic], count = append(byTopic[r.Topic], r), count-1
		}
	}
	for _, records := range byTopic {
		if err := member.CommitRecords(ctx, records...); err != nil {
			return fmt.Errorf("commit: %w", err)
		}
	}
	return nil
}
