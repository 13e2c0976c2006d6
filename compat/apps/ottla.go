package apps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/testing/reference"
)

// freeConsole keeps a broker's HTTP listener off the default port.
const freeConsole = "--override=ottla.http.listener=127.0.0.1:0"

// ottlaNodes are processes of `ottla serve`, with ids from 1.
type ottlaNodes struct {
	*trial
	binary    string
	addresses []string
	running   map[int32]*program
}

// killable gives a check an Ottla of the target's size that kill -9 can reach.
// The suite's own runs inside this process, and closes its files as it stops.
func killable(run runner) runner {
	return func(ctx context.Context, target check.Target) (err error) {
		if target.Broker != scenarios.Ottla {
			return run(ctx, target)
		}
		o := &ottlaNodes{trial: &trial{}, running: map[int32]*program{}}
		if o.dir, err = os.MkdirTemp("", "ottla-compat-"); err != nil {
			return err
		}
		if err = o.serve(ctx, target.Brokers); err == nil {
			target.Bootstrap, target.Nodes = o.addresses[0], o
			err = errors.Join(run(ctx, target), o.failure())
		}
		return o.end(err)
	}
}

func (t *trial) buildOttla(ctx context.Context) (binary string, err error) {
	binary = filepath.Join(t.dir, "ottla.exe") // Windows needs the suffix
	return binary, finish(exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary, "github.com/ottla/ottla/cmd/ottla"))
}

func (o *ottlaNodes) serve(ctx context.Context, brokers int) (err error) {
	if o.binary, err = o.buildOttla(ctx); err != nil {
		return err
	}
	if o.addresses, err = reference.FreeAddresses(ctx, brokers); err != nil {
		return err
	}
	for i := range int32(brokers) {
		if err := o.Restart(ctx, i+1); err != nil {
			return err
		}
	}
	return o.await(ctx, "starting Ottla", func(ctx context.Context) error {
		c, err := dial(ctx, o.addresses[0])
		if err != nil {
			return err
		}
		defer c.kafka.Close()
		return upkeep.AwaitWhole(ctx, c.admin, brokers)
	})
}

// Kill implements clients.Nodes.
func (o *ottlaNodes) Kill(id int32) { o.running[id].kill() }

// Restart implements clients.Nodes. It does not wait for the broker to serve.
func (o *ottlaNodes) Restart(ctx context.Context, id int32) (err error) {
	args := []string{"serve", freeConsole, "--listen", o.addresses[id-1], "--data-dir", filepath.Join(o.dir, fmt.Sprint(id)), "--override", fmt.Sprint("node.id=", id)}
	if len(o.addresses) > 1 {
		var voters []string
		for i, address := range o.addresses {
			voters = append(voters, fmt.Sprint(i+1, "@", address))
		}
		args = append(args, "--override", "controller.quorum.voters="+strings.Join(voters, ","))
	}
	name := fmt.Sprint("broker-", id)
	if o.running[id] != nil {
		name += "-again"
	}
	// The context bounds only the start.
	o.running[id], err = o.start(context.WithoutCancel(ctx), name, func(ctx context.Context) *exec.Cmd {
		cmd := exec.CommandContext(ctx, o.binary, args...)
		cmd.Env = []string{} // the user's may hold settings
		return cmd
	})
	return err
}
