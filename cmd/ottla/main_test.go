package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// patience bounds every wait. No passing script spends it.
const patience = time.Minute

// freeConsole keeps a test's broker off the default port, where a developer's own may be wanted.
const freeConsole = "--override=ottla.http.listener=localhost:0"

// A server is the process that a script started last.
type server struct{ cmd *exec.Cmd }

type serverKey struct{}

func TestMain(m *testing.M) {
	programs := map[string]func(){"ottla": main}
	for _, link := range []string{
		"kafka-topics", "kafka-configs.sh", "kafka-acls", "kafka-console-producer.sh", "kafka-console-consumer",
		"kafka-run-class.sh", "kafka-server-start.sh", "kafka-features", "cub",
	} {
		programs[link] = main
	}
	testscript.Main(m, programs)
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Deadline:            time.Now().Add(3 * patience),
		Setup: func(env *testscript.Env) error {
			env.Values[serverKey{}] = new(server)
			env.Setenv("OTTLA_URL", "127.0.0.1:0") // so that ottla fault never reaches a developer's own broker
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start":      startServer,
			"stop":       stopServer,
			"partitions": checkPartitions,
			"occupy":     occupyPort,
			"login":      logInAsPrinted,
			"private":    checkPrivate,
			"status":     checkStatus,
		},
	})
}

// startServer runs "ottla serve" with the arguments until it is ready. The ready
// lines become stdout, the bootstrap address $BOOTSTRAP, and the console's $OTTLA_URL.
func startServer(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	cmd := exec.CommandContext(ctx, "ottla", append([]string{"serve", freeConsole}, args...)...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), append(os.Environ(), "KAFKA_OPTS=")
	cmd.Stderr = new(strings.Builder)
	stdout, err := cmd.StdoutPipe()
	ts.Check(errors.Join(err, cmd.Start()))
	ts.Defer(func() {
		cancel()
		_ = cmd.Wait() // for a script that failed before its stop
	})
	ts.Value(serverKey{}).(*server).cmd = cmd

	reader := bufio.NewReader(stdout)
	for line, err := reader.ReadString('\n'); err == nil; line, err = reader.ReadString('\n') {
		_, _ = fmt.Fprint(ts.Stdout(), line)
		if address, ok := strings.CutPrefix(line, "Ottla is ready: bootstrap.servers="); ok {
			ts.Setenv("BOOTSTRAP", strings.TrimSpace(address))
		}
		if strings.HasPrefix(line, "Data directory: ") {
			rest, _ := reader.Peek(reader.Buffered()) // of the same write
			_, _ = ts.Stdout().Write(rest)
			if url := regexp.MustCompile(`(?m)^Console: (.*)$`).FindSubmatch(rest); url != nil {
				ts.Setenv("OTTLA_URL", string(url[1]))
			}
			return
		}
	}
	ts.Fatalf("never ready: %v\n%s", cmd.Wait(), cmd.Stderr)
}

// stopServer sends TERM or INT, and demands status 0. The log becomes stderr.
func stopServer(ts *testscript.TestScript, _ bool, args []string) {
	cmd := ts.Value(serverKey{}).(*server).cmd
	ts.Check(cmd.Process.Signal(map[string]os.Signal{"TERM": syscall.SIGTERM, "INT": os.Interrupt}[args[0]]))
	err := cmd.Wait()
	_, _ = fmt.Fprint(ts.Stderr(), cmd.Stderr)
	ts.Check(err)
}

// checkStatus runs ottla with the other arguments, and demands that it fails with the first as its status.
func checkStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("ottla", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want status %s", err, args[0])
	}
}

// checkPartitions asks the broker at $BOOTSTRAP how many partitions a topic has.
func checkPartitions(ts *testscript.TestScript, _ bool, args []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(ts.Getenv("BOOTSTRAP"), ",")...))
	ts.Check(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	topics, err := kadm.NewClient(client).ListTopics(ctx)
	ts.Check(err)
	if got := strconv.Itoa(len(topics[args[0]].Partitions)); got != args[1] {
		ts.Fatalf("%s has %s partitions, want %s", args[0], got, args[1])
	}
}

// occupyPort holds a loopback address, as $BUSY, until the script ends.
func occupyPort(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { _ = listener.Close() })
	ts.Setenv("BUSY", listener.Addr().String())
}
