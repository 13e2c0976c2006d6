package apps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/magiconair/properties"
)

const lastWordsBytes = 4 << 10

// A program is a process that a trial has started.
type program struct {
	name, log string
	cancel    context.CancelFunc
	exited    chan struct{}
	err       error // set before exited is closed
	killed    bool
}

// start runs a command until it is killed, or the trial ends.
func (t *trial) start(ctx context.Context, name string, command func(context.Context) *exec.Cmd) (*program, error) {
	p := &program{name: name, log: filepath.Join(t.dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	ctx, p.cancel = context.WithCancel(ctx)
	cmd := command(ctx)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, 30*time.Second
	if err := cmd.Start(); err != nil {
		p.cancel()
		return nil, err
	}
	go func() {
		defer close(p.exited)
		p.err = cmd.Wait()
	}()
	t.programs = append(t.programs, p)
	return p, nil
}

// startJava runs a main class whose first argument is a properties file.
func (t *trial) startJava(ctx context.Context, name, class string, settings map[string]string, args ...string) (*program, error) {
	file, err := os.Create(filepath.Join(t.dir, name+".properties"))
	if err != nil {
		return nil, err
	}
	_, err = properties.LoadMap(settings).Write(file, properties.ISO_8859_1)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	// A killed JVM does not remove its temporary files.
	flags := []string{"-Xmx256m", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + t.dir}
	return t.start(ctx, name, func(ctx context.Context) *exec.Cmd {
		return t.jars.Command(ctx, flags, class, append([]string{file.Name()}, args...)...)
	})
}

// kill is kill -9, unless the command has a Cancel of its own.
func (p *program) kill() {
	p.killed = true
	p.cancel()
	<-p.exited
}

// failure is not nil once the program has ended without being killed.
func (p *program) failure() error {
	select {
	case <-p.exited:
		if !p.killed {
			return errors.Join(fmt.Errorf("%s has ended", p.name), p.err)
		}
	default:
	}
	return nil
}

// lastWords is the end of the program's output, without the frames of stack traces.
func (p *program) lastWords() string {
	log, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	var words []byte
	for line := range strings.Lines(string(log)) {
		if !strings.HasPrefix(line, "\t") {
			words = append(words, line...)
		}
	}
	return fmt.Sprintf("%s said:\n%s", p.name, words[max(0, len(words)-lastWordsBytes):])
}

// diagnoses returns those in the output of a program that is an Ottla.
func (p *program) diagnoses() error {
	log, err := os.ReadFile(p.log)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, " diagnosis=") {
			err = errors.Join(err, fmt.Errorf("%s raised a diagnosis: %s", p.name, strings.TrimSpace(line)))
		}
	}
	return err
}
