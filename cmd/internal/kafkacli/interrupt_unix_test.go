//go:build unix

package kafkacli

import (
	"cmp"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

// A signaller is an input that has one line, and then signals the process and stays open.
type signaller struct {
	io.Reader
	t *testing.T
}

func (s signaller) Read(p []byte) (int, error) {
	if n, _ := s.Reader.Read(p); n > 0 {
		return n, nil
	}
	err := syscall.Kill(os.Getpid(), syscall.SIGTERM)
	<-s.t.Context().Done()
	return 0, cmp.Or(err, io.EOF)
}

func (s signaller) Write(p []byte) (int, error) {
	return len(p), syscall.Kill(os.Getpid(), syscall.SIGTERM)
}

func TestASignalIsNoSuccess(t *testing.T) {
	connection := plainBroker(t)
	if output, status := run(t, append([]string{"topics", "--create", "--topic", "t", "--partitions", "1"}, connection...)...); status != 0 {
		t.Fatal(output)
	}
	var log strings.Builder
	stream := signaller{strings.NewReader("line\n"), t}
	if status := Run(t.Context(), append([]string{"console-producer", "--topic", "t"}, connection...), stream, io.Discard, &log); status != 143 {
		t.Fatalf("the producer ended with %d:\n%s", status, &log)
	}
	if status := Run(t.Context(), append([]string{"console-consumer", "--topic", "t", "--from-beginning"}, connection...), nil, stream, &log); status != 143 {
		t.Errorf("the consumer ended with %d:\n%s", status, &log)
	}
}
