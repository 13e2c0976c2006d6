package kafkacli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/term"
)

func producerTool() tool {
	const ownBatches = "!batches are sized by max.request.size, which --command-property sets"
	return tool{
		name: "console-producer", summary: "Write each line of the input as a record", run: runProducer,
		example: "  echo 'id-1:paid' | ottla console-producer --topic orders --reader-property parse.key=true --reader-property key.separator=:",
		flags: withConnection(
			flag{"topic NAME", "the topic's %"}, flag{"sync", "wait for each record, and stop at the first that fails"},
			flag{"compression-codec [CODEC]", "the %: none, gzip, snappy, lz4 or zstd"},
			flag{"request-required-acks ACKS", "the % to wait for: 0, 1 or all (default)"},
			flag{"timeout N", "let a batch fill for % milliseconds"}, flag{"request-timeout-ms N", "give a request % milliseconds"},
			flag{"message-send-max-retries N", "try a record again % times"}, flag{"retry-backoff-ms N", "pause % milliseconds before that"},
			flag{"metadata-expiry-ms N", "keep metadata for % milliseconds"}, flag{"max-block-ms N", "wait % milliseconds for a broker"},
			flag{"max-memory-bytes N", "buffer % bytes at most"},
			flag{"command-property KEY=VALUE...", "a producer's setting, as %"},
			flag{"reader-property KEY=VALUE...", "how lines are read, as %: parse.key, key.separator, parse.headers, null.marker and so on"},
			flag{"reader-config FILE", "a % of those"},
			flag{"broker-list HOST:PORT", "=bootstrap-server"}, flag{"producer.config FILE", "=command-config"},
			flag{"producer-property KEY=VALUE", "=command-property"}, flag{"property KEY=VALUE", "=reader-property"},
			flag{"batch-size N", ownBatches}, flag{"max-partition-memory-bytes N", ownBatches},
			flag{"socket-buffer-size N", "!the system sizes the buffer"}, flag{"line-reader CLASS", "!Ottla loads no Java classes"}),
		report: func(c *call, e exception) int {
			c.logf("%v\n", e)
			return 1
		},
	}
}

func (c *call) producerProperties() (properties, error) {
	p, err := c.properties("command-config", "command-property")
	if err != nil {
		return nil, err
	}
	p["client.id"], p["default.api.timeout.ms"] = p.text("client.id", "console-producer"), p["max.block.ms"]
	p.override(c.options, map[string]string{
		"request-required-acks": "acks", "timeout": "linger.ms", "request-timeout-ms": "request.timeout.ms", "message-send-max-retries": "retries",
		"retry-backoff-ms": "retry.backoff.ms", "metadata-expiry-ms": "metadata.max.age.ms", "max-block-ms": "default.api.timeout.ms",
		"max-memory-bytes": "buffer.memory",
	})
	if c.has("compression-codec") {
		p["compression.type"] = cmp.Or(c.text("compression-codec"), "gzip")
	}
	return p, p.refuse("transactional.id", "partitioner.class", "interceptor.classes")
}

func (p properties) producerOptions() ([]kgo.Opt, error) {
	codec, knownCodec := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[p.text("compression.type", "none")]
	acks, knownAcks := map[string]kgo.Acks{"all": kgo.AllISRAcks(), "-1": kgo.AllISRAcks(), "1": kgo.LeaderAck(), "0": kgo.NoAck()}[p.text("acks", "all")]
	if !knownCodec {
		return nil, errors.New("compression.type: must be none, gzip, snappy, lz4 or zstd")
	} else if !knownAcks {
		return nil, errors.New("acks: must be 0, 1 or all")
	}
	linger, lingerErr := p.duration("linger.ms", 5*time.Millisecond)
	delivery, deliveryErr := p.duration("delivery.timeout.ms", 2*time.Minute)
	backoff, backoffErr := p.duration("retry.backoff.ms", retryPause)
	age, ageErr := p.duration("metadata.max.age.ms", 5*time.Minute)
	retries, retriesErr := p.number("retries", math.MaxInt32)
	largest, largestErr := p.number("max.request.size", 1<<20)
	memory, memoryErr := p.number("buffer.memory", 32<<20)
	options := []kgo.Opt{
		kgo.AllowAutoTopicCreation(), kgo.ProducerBatchCompression(codec), kgo.RequiredAcks(acks), kgo.ProducerLinger(min(linger, time.Minute)),
		kgo.RecordDeliveryTimeout(max(delivery, time.Second)), kgo.RetryBackoffFn(func(int) time.Duration { return backoff }),
		kgo.MetadataMaxAge(min(max(age, retryPause), time.Hour)), kgo.RecordRetries(int(min(retries, math.MaxInt32))),
		kgo.ProducerBatchMaxBytes(int32(min(largest, 100<<20))), kgo.MaxBufferedBytes(int(min(memory, math.MaxInt32))),
	}
	if acks != kgo.AllISRAcks() || !p.enabled("enable.idempotence", true) {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	return options, errors.Join(lingerErr, deliveryErr, backoffErr, ageErr, retriesErr, largestErr, memoryErr)
}

func runProducer(c *call) error {
	p, propertiesErr := c.producerProperties()
	syntax, syntaxErr := c.properties("reader-config", "reader-property")
	if err := cmp.Or(c.require("topic"), propertiesErr, syntaxErr); err != nil {
		return err
	}
	options, err := p.producerOptions()
	if err != nil {
		return rejection{err}
	}
	reader, err := newLineReader(syntax)
	if err != nil {
		return err
	}
	if err := c.connectWith(p, append(options, kgo.DefaultProduceTopic(c.text("topic")))...); err != nil {
		return err
	}
	interrupted, stop := interruptible(c.ctx)
	var sending sync.WaitGroup
	err = c.eachLine(interrupted, func(line string) error {
		record, err := reader.read(line)
		if err != nil {
			return err
		} else if c.has("sync") {
			return c.client.ProduceSync(c.ctx, record).FirstErr()
		}
		sending.Add(1)
		c.client.Produce(c.ctx, record, func(r *kgo.Record, err error) {
			defer sending.Done()
			if err != nil {
				c.logf("ERROR Error when sending message to topic %s with key: %s, value: %s with error:\n%v\n", r.Topic, size(r.Key), size(r.Value), asException(err))
			}
		})
		return nil
	})
	err = cmp.Or(err, stop(), c.client.Flush(c.ctx))
	sending.Wait()
	return err
}

func size(field []byte) string {
	if field == nil {
		return "null"
	}
	return fmt.Sprint(len(field), " bytes")
}

// eachLine returns at an interrupt even though a read cannot be cancelled, so
// that what was typed is still sent. The reading goroutine then ends with its read.
func (c *call) eachLine(ctx context.Context, use func(string) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan string, 256)
	var readErr error
	go func() {
		defer close(lines)
		for input := bufio.NewReader(c.in); readErr == nil; {
			var line string
			if line, readErr = input.ReadString('\n'); line == "" {
				continue
			}
			select {
			case lines <- strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"):
			case <-ctx.Done():
				return
			}
		}
	}()
	for prompt := isTerminal(c.in) && isTerminal(c.out); ; {
		if prompt {
			c.printf(">")
		}
		select {
		case <-ctx.Done():
			for range len(lines) {
				if err := use(<-lines); err != nil {
					return err
				}
			}
			return nil
		case line, more := <-lines:
			if !more && errors.Is(readErr, io.EOF) || !more && ctx.Err() != nil {
				return nil
			} else if !more {
				return readErr
			} else if err := use(line); err != nil {
				return err
			}
		}
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
