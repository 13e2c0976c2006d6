package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
)

// A shell runs a script's commands and keeps their transcript. In a command or
// a file, ~ stands for the session's prefix, and @name for a file of the script's.
type shell struct {
	*session.Session
	ctx        context.Context
	target     check.Target
	secured    *secured.Broker // nil unless the script runs on it
	runner     *runner         // nil if commands has all that the script needs
	commands   Commands
	input      string // for the next command
	files      string
	transcript *strings.Builder
	barriers   int32
}

// run records a command with its output, which passes through the filters.
func (s *shell) run(command string, filters ...filter) {
	s.record(command, s.execute(command), filters)
}

// pipe is run for a command that reads its input.
func (s *shell) pipe(input, command string, filters ...filter) {
	s.input = input
	_, _ = fmt.Fprintf(s.transcript, "$ printf %q |\n", input)
	s.run(command, filters...)
}

// change is run for a command that changes metadata.
func (s *shell) change(command string, filters ...filter) {
	s.run(command, filters...)
	s.settle()
}

// await is run for a command that only reads. It is repeated until it prints want.
func (s *shell) await(want, command string, filters ...filter) {
	var o outcome
	defer func() { s.record(command, o, filters) }()
	s.Until(fmt.Sprintf("%s to print %q", command, want), func() bool {
		o = s.execute(command)
		return strings.Contains(s.normalise(o.Stdout, filters), want)
	})
}

func (s *shell) execute(command string) outcome {
	words := strings.Fields(command)
	args := []string{"--bootstrap-server", s.target.Bootstrap}
	if slices.Contains(words, "--command-config") { // see logIn
		args[1] = s.secured.Address(secured.SASLSSL)
	}
	for i, word := range words[1:] {
		if name, ours := strings.CutPrefix(word, "~"); ours && words[i] == "--topic" {
			s.Topic(name) // to be removed in the end
		} else if ours && words[i] == "--group" {
			s.Group(name)
		} else if name, isFile := strings.CutPrefix(word, "@"); isFile {
			word = filepath.Join(s.files, name)
		}
		args = append(args, s.expand(word))
	}
	input := s.input
	s.input = ""
	if name := strings.TrimPrefix(words[0], "kafka-"); s.commands != nil && isCommand(name) {
		return s.commands.run(s.ctx, name, args, input)
	}
	o, err := s.runner.run(words[0], args, input)
	s.Check(err)
	return o
}

func (s *shell) record(command string, o outcome, filters []filter) {
	_, _ = fmt.Fprintf(s.transcript, "$ %s\n%s", command, s.normalise(o.Stdout, filters))
	for line := range strings.Lines(s.normalise(o.Stderr, filters)) {
		s.transcript.WriteString("stderr: " + line)
	}
	_, _ = fmt.Fprintf(s.transcript, "exit %d\n\n", o.Status)
}

func (s *shell) expand(text string) string { return strings.ReplaceAll(text, "~", s.Prefix()) }

// write makes the file that commands call @name.
func (s *shell) write(name, content string) {
	s.Check(os.WriteFile(filepath.Join(s.files, name), []byte(s.expand(content)), 0o600))
	_, _ = fmt.Fprintf(s.transcript, "$ cat @%s\n%s\n\n", name, content)
}

// settle waits until every broker has acted on the metadata so far. Brokers apply
// it in order, so it is enough that they show a later change: one more partition.
func (s *shell) settle() {
	const barrier = "z-barrier"
	if s.barriers++; s.barriers == 1 {
		s.CreateTopic(barrier, 1)
		return
	}
	t, req := kmsg.NewCreatePartitionsRequestTopic(), kmsg.NewPtrCreatePartitionsRequest()
	added := kmsg.NewCreatePartitionsRequestTopicAssignment()
	added.Replicas = []int32{s.Home()}
	t.Topic, t.Count, t.Assignment = s.Topic(barrier), s.barriers, append(t.Assignment, added)
	req.Topics = append(req.Topics, t)
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.CreatePartitionsResponse).Topics[0].ErrorCode))
	s.AwaitTopic(t.Topic, int(s.barriers))
}
