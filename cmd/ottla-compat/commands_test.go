package main

import (
	"errors"
	"testing"

	"github.com/ottla/ottla/cmd/internal/kafkacli"
	"github.com/ottla/ottla/compat"
	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/tools"
)

func TestCommandsPrintWhatKafkasToolsDo(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "")
	ottla, err := compat.StartOttla(t.Context(), 1, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := errors.Join(ottla.Audit.Err(), ottla.Close()); err != nil {
			t.Error(err)
		}
	}()
	for _, c := range tools.CommandChecks(kafkacli.Run) {
		t.Run(c.Name, func(t *testing.T) {
			ctx, end := ottla.Audit.Begin(t.Context(), c.Name)
			err := c.Run(ctx, ottla.Target)
			if end(err == nil); errors.Is(err, check.ErrSkipped) {
				t.Skip(err)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
