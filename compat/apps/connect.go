package apps

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

const linesAtOnce = 500

// A filePipe is a source connector from a file to a topic, and a sink from there to another file.
type filePipe struct {
	*trial
	input, output, topic, source, sink string
	stored                             *reader
	lines                              []string
}

// connectFiles kills the worker. The next knows the connectors, and how far they
// had come, only from the cluster.
func connectFiles(ctx context.Context, t *trial) (err error) {
	p := &filePipe{
		trial: t, input: filepath.Join(t.dir, "input"), output: filepath.Join(t.dir, "output"),
		topic: t.prefix + "lines", source: t.prefix + "source", sink: t.prefix + "sink",
	}
	if p.stored, err = t.newReader(p.topic); err != nil {
		return err
	}
	defer p.stored.Close()
	const converter = "org.apache.kafka.connect.storage.StringConverter"
	settings := map[string]string{
		"key.converter": converter, "value.converter": converter, "exactly.once.source.support": "enabled",
		"consumer.isolation.level": "read_committed", "consumer.session.timeout.ms": "15000",
		"consumer.group.id": p.sink, // the default does not start with the prefix
	}
	first, err := t.startWorker(ctx, "first-worker", settings)
	if err != nil {
		return err
	}
	if err := errors.Join(p.write(), p.createConnectors(ctx, first)); err != nil {
		return err
	}
	if err := p.awaitLines(ctx, first); err != nil {
		return err
	}
	first.kill()
	if err := errors.Join(os.Remove(p.output), p.write()); err != nil {
		return err
	}
	second, err := t.startWorker(ctx, "second-worker", settings)
	if err != nil {
		return err
	}
	return p.awaitLines(ctx, second)
}

func (p *filePipe) createConnectors(ctx context.Context, w *worker) error {
	if err := p.createTopics(ctx, 1, nil, p.topic); err != nil {
		return err
	}
	err := w.create(ctx, p.source, map[string]string{
		"connector.class": "FileStreamSource", "file": p.input, "topic": p.topic, "exactly.once.support": "required",
	})
	if err != nil {
		return err
	}
	return w.create(ctx, p.sink, map[string]string{"connector.class": "FileStreamSink", "file": p.output, "topics": p.topic})
}

// write adds lines to the input, which no connector may be reading.
func (p *filePipe) write() error {
	for range linesAtOnce {
		p.lines = append(p.lines, "line-"+strconv.Itoa(len(p.lines)))
	}
	return os.WriteFile(p.input, []byte(strings.Join(p.lines, "\n")+"\n"), 0o600)
}

// awaitLines waits until the topic has each line once, the output has the lines of
// the last write and no others, and the sink has committed them.
func (p *filePipe) awaitLines(ctx context.Context, w *worker) error {
	err := w.await(ctx, "the source's records on "+w.name, func(ctx context.Context) error {
		return p.stored.expect(ctx, func(r *kgo.Record) string { return string(r.Value) }, p.lines)
	})
	if err != nil {
		return err
	}
	err = w.await(ctx, "the sink's lines on "+w.name, func(context.Context) error {
		output, err := os.ReadFile(p.output)
		if err != nil {
			return err
		}
		return compare(distinctLines(string(output)), p.lines[len(p.lines)-linesAtOnce:])
	})
	if err != nil {
		return err
	}
	_, err = p.awaitCommit(ctx, p.sink, p.topic, p.stored.records[len(p.lines)-1].Offset+1)
	return err
}

// distinctLines leaves out an unfinished line, and repeats: after a rebalance, a
// sink gets again what it has not committed.
func distinctLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if whole := strings.TrimRight(line, "\r\n"); whole != line && !slices.Contains(lines, whole) {
			lines = append(lines, whole)
		}
	}
	return lines
}
