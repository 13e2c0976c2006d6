// Command kcat carries out the checks' requests by running the installed kcat.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func main() {
	driver.Serve(driver.Verbs{"produce": produce, "transact": transact, "consume": consume, "join": join})
}

func kcat(ctx context.Context, req driver.Request, args ...string) *exec.Cmd {
	// An empty file of settings keeps the user's own kcat.conf out.
	cmd := exec.CommandContext(ctx, "kcat", slices.Concat([]string{"-F", os.DevNull, "-b", req.Bootstrap}, loginFlags(req.Login), args)...)
	cmd.Stderr = os.Stderr
	return cmd
}

func loginFlags(login driver.Login) (flags []string) {
	settings := map[string]string{
		"security.protocol": login.Protocol, "sasl.mechanism": login.Mechanism, "sasl.username": login.User, "sasl.password": login.Secret,
		"ssl.ca.location": login.Authority, "ssl.certificate.location": login.Certificate, "ssl.key.location": login.Key,
	}
	if login.Mechanism == "OAUTHBEARER" { // kcat cannot be handed a token
		settings["enable.sasl.oauthbearer.unsecure.jwt"], settings["sasl.oauthbearer.config"] = "true", "principal="+login.User
	}
	for name, value := range settings {
		if value != "" {
			flags = append(flags, "-X", name+"="+value)
		}
	}
	return flags
}

// produce starts kcat again whenever the headers change, since they are flags.
func produce(ctx context.Context, req driver.Request) error {
	for records := slices.Concat(req.Batches...); len(records) > 0; {
		headers := records[0].Headers
		var lines []io.Reader
		for ; len(records) > 0 && slices.Equal(records[0].Headers, headers); records = records[1:] {
			lines = append(lines, pause(req.Pause), strings.NewReader(line(records[0])))
		}
		cmd := kcat(ctx, req, producerFlags(req, headers)...)
		cmd.Stdin = io.MultiReader(lines...)
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	return nil
}

func line(r driver.Record) string {
	return fmt.Sprintf("%s\t%s\n", driver.Bytes(r.Key), driver.Bytes(r.Value))
}

// transact starts kcat for each transaction. It commits when its input ends, unless it was interrupted.
func transact(ctx context.Context, req driver.Request) error {
	for _, txn := range req.Transactions {
		cmd := kcat(ctx, req, append(producerFlags(req, nil), "-m", "60", "-X", "transactional.id="+req.TransactionalID)...)
		input, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		var lines strings.Builder
		for _, r := range txn.Records {
			lines.WriteString(line(r))
		}
		// kcat reads whole blocks, and skips empty lines.
		_, err = io.WriteString(input, lines.String()+strings.Repeat("\n", 8<<10))
		txn.AwaitRelease()
		if !txn.Commit {
			err = errors.Join(err, cmd.Process.Signal(os.Interrupt))
		}
		if err := errors.Join(err, input.Close(), cmd.Wait()); err != nil {
			return err
		}
	}
	return nil
}

// A pause is an empty input that takes its time.
type pause func()

func (p pause) Read([]byte) (int, error) {
	p()
	return 0, io.EOF
}

func producerFlags(req driver.Request, headers []driver.Header) []string {
	flags := []string{"-P", "-t", req.Topic, "-K", `\t`, "-Z"}
	if req.Codec != "" {
		flags = append(flags, "-z", req.Codec)
	}
	if req.Idempotent { // kcat cannot be told to flush, so a limit ends each batch
		flags = append(flags, "-X", "enable.idempotence=true", "-X", fmt.Sprint("batch.num.messages=", len(req.Batches[0])))
	}
	for _, h := range headers {
		flags = append(flags, "-H", h.Key+"="+h.Value)
	}
	return flags
}

func consume(ctx context.Context, req driver.Request) error {
	start := "beginning"
	if req.Time != 0 {
		start = fmt.Sprint("s@", req.Time)
	}
	// With -e, kcat must find the end of the partition by itself.
	return relay(kcat(ctx, req, "-C", "-J", "-e", "-t", req.Topic, "-p", "0", "-o", start), req, func() error { return nil })
}

func join(ctx context.Context, req driver.Request) error {
	cmd := kcat(ctx, req, "-J", "-u", "-X", "auto.offset.reset=earliest", "-G", req.Group, req.Topic)
	return relay(cmd, req, func() error { return cmd.Process.Signal(os.Interrupt) })
}

// relay reports what kcat prints until it exits, and calls stop at the last record.
func relay(cmd *exec.Cmd, req driver.Request, stop func() error) error {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	for lines := json.NewDecoder(stdout); ; {
		var m message
		if err := lines.Decode(&m); errors.Is(err, io.EOF) {
			return cmd.Wait()
		} else if err != nil {
			return err
		}
		if req.Received(m.record()) {
			if err := stop(); err != nil {
				return err
			}
		}
	}
}

// A message is kcat's JSON envelope.
type message struct {
	Partition    int32
	Offset, TS   int64
	Key, Payload *string
	Headers      []string // names and values in turn
}

func (m message) record() driver.Record {
	r := driver.Record{Partition: m.Partition, Offset: m.Offset, Timestamp: m.TS, Key: m.Key, Value: m.Payload}
	for pair := range slices.Chunk(m.Headers, 2) {
		r.Headers = append(r.Headers, driver.Header{Key: pair[0], Value: pair[1]})
	}
	return r
}
