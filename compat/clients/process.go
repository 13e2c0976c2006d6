package clients

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ottla/ottla/compat/upkeep"
)

const (
	maxLineBytes   = 1 << 20
	maxOutputBytes = 4 << 10
)

// command returns a command that is killed, with its children, when ctx ends.
func command(ctx context.Context, dir string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = dir, 5*time.Second
	KillChildrenToo(cmd)
	return cmd
}

// A process is a running program. It serves one request at a time.
type process struct {
	input  io.WriteCloser
	kill   context.CancelFunc
	exited chan struct{}
	err    error // set before exited is closed

	mu     sync.Mutex
	reply  reply
	output []byte // the end of all that was not an event, since the request
}

func startProcess(ctx context.Context, prog program, dir string) (*process, error) {
	ctx, kill := context.WithCancel(ctx)
	p := &process{kill: kill, exited: make(chan struct{})}
	cmd := command(ctx, dir, prog.start)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), prog.env...), p
	input, inputErr := cmd.StdinPipe()
	events, err := cmd.StdoutPipe()
	if err = errors.Join(inputErr, err); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	p.input = input
	go func() {
		defer close(p.exited)
		p.err = errors.Join(p.readEvents(events), cmd.Wait())
	}()
	return p, nil
}

func (p *process) readEvents(events io.Reader) error {
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil || e == (event{}) {
			_, _ = fmt.Fprintln(p, lines.Text()) // KafkaJS logs here
			continue
		}
		p.mu.Lock()
		switch {
		case e.Record != nil:
			p.reply.records = append(p.reply.records, *e.Record)
		case e.Delivered != nil:
			p.reply.delivered = append(p.reply.delivered, *e.Delivered)
		case e.Accepted != nil:
			p.reply.accepted = append(p.reply.accepted, *e.Accepted)
		case e.Topic != "":
			p.reply.topics = append(p.reply.topics, e.Topic)
		default:
			p.reply.done = true
		}
		p.mu.Unlock()
	}
	return lines.Err()
}

// Write keeps the program's output for a report of failure.
func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output = append(p.output, text...)
	p.output = p.output[max(0, len(p.output)-maxOutputBytes):]
	return len(text), nil
}

func (p *process) hasSaid(pattern *regexp.Regexp) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return pattern.Match(p.output)
}

// send starts a request. A program that cannot take it has exited or hung,
// which whoever waits for the reply finds out.
func (p *process) send(ctx context.Context, req request) {
	p.mu.Lock()
	if p.reply.done { // what a new program has said may be why it could not start
		p.output = nil
	}
	p.reply = reply{}
	p.mu.Unlock()
	defer context.AfterFunc(ctx, p.kill)() // the pipe may be full
	_ = json.NewEncoder(p.input).Encode(req)
}

// progress returns the reply so far, and an error if the program has exited.
func (p *process) progress() (reply, error) {
	var err error
	select {
	case <-p.exited:
		err = fmt.Errorf("the client ended: %v", p.err) //nolint:errorlint // it is nil after a clean exit
	default:
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reply, err
}

// wait returns the whole reply.
func (p *process) wait(ctx context.Context) (r reply, err error) {
	err = upkeep.Await(ctx, func() error {
		if r, err = p.progress(); r.done {
			return nil
		} else if err != nil {
			return upkeep.Final(err)
		}
		return fmt.Errorf("the client has not finished, after %d records", len(r.records))
	})
	return r, err
}

// stop kills the program and returns its output.
func (p *process) stop() string {
	p.kill()
	<-p.exited
	return strings.TrimSpace(string(p.output))
}

// close lets an idle program exit by itself, so that it removes its temporary files.
func (p *process) close() {
	defer time.AfterFunc(5*time.Second, p.kill).Stop()
	_ = p.input.Close()
	<-p.exited
	p.kill()
}
