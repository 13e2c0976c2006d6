package kafkacli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// interruptible returns a context that the first SIGINT or SIGTERM ends. A second
// ends the process, as does any after stop. Stop returns the status that a shell
// gives for that signal, which is the JVM's too, or nil if none came.
func interruptible(parent context.Context) (ctx context.Context, stop func() error) {
	ctx, cancel := context.WithCancelCause(parent)
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer close(done)
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(map[os.Signal]ExitStatus{os.Interrupt: 130, syscall.SIGTERM: 143}[s])
		case <-ctx.Done():
		}
	}()
	return ctx, func() error {
		cancel(nil)
		<-done
		if status, ok := errors.AsType[ExitStatus](context.Cause(ctx)); ok {
			return status
		}
		return nil
	}
}
