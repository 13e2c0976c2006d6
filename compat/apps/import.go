package apps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/testing/reference"
)

// serverProperties has the shape of the file that Kafka 3.9 ships. It takes the
// broker's address, its directory and ZooKeeper's address.
const serverProperties = `broker.id=0
listeners=PLAINTEXT://%s
num.network.threads=3
num.io.threads=8
socket.request.max.bytes=104857600
log.dirs=%s
num.partitions=1
num.recovery.threads.per.data.dir=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.retention.hours=720
log.retention.check.interval.ms=300000
log.cleaner.backoff.ms=500
zookeeper.connect=%s
zookeeper.connection.timeout.ms=18000
group.initial.rebalance.delay.ms=0
authorizer.class.name=kafka.security.authorizer.AclAuthorizer
allow.everyone.if.no.acl.found=true
`

// An importTrial has one address, which is first Kafka's and then Ottla's.
type importTrial struct {
	streamsTrial
	tools                     *reference.Kafka
	binary                    string
	address, zooKeeperAddress string
	old                       []*program
}

// importFromZooKeeperEra fills Kafka 3.9, imports it, and has its clients carry on with Ottla.
func importFromZooKeeperEra(ctx context.Context, target check.Target) (err error) {
	if target.Broker != scenarios.Ottla {
		return check.Skip("it checks Ottla's own command")
	}
	t := &importTrial{streamsTrial: streamsTrial{trial: &trial{}, application: "app", clicks: newClicks("")}}
	project, err := fs.Sub(projects, "java/streams")
	if err != nil {
		return err
	}
	if t.jars, err = reference.Build(ctx, "streams", project, "compile"); err != nil {
		return err
	}
	if t.tools, err = reference.Install(ctx); err != nil {
		return err
	}
	if t.dir, err = os.MkdirTemp("", "ottla-compat-"); err != nil {
		return err
	}
	defer t.disconnect()
	return t.end(t.run(ctx))
}

func (t *importTrial) run(ctx context.Context) (err error) {
	if t.binary, err = t.buildOttla(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{t.startKafka, t.fill, t.beginReading, t.beginCounting} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	want, err := t.describe(ctx)
	if err != nil {
		return err
	}
	if err := t.switchOver(ctx); err != nil {
		return err
	}
	got, err := t.describe(ctx)
	if err = errors.Join(err, compare(got, want)); err != nil {
		return fmt.Errorf("comparing Ottla with Kafka: %w", err)
	}
	if err := t.finishReading(ctx); err != nil {
		return err
	}
	// The output is checked from its start again, so a count that is lost or repeated shows.
	clear(t.clicks.counted)
	return t.finishFromChangelogs(ctx)
}

func (t *importTrial) writeProperties(dataDir string) (file string, err error) {
	file = filepath.Join(t.dir, dataDir+".properties")
	return file, os.WriteFile(file, fmt.Appendf(nil, serverProperties, t.address, filepath.ToSlash(filepath.Join(t.dir, dataDir)), t.zooKeeperAddress), 0o600)
}

func (t *importTrial) startKafka(ctx context.Context) error {
	jars, err := reference.InstallZooKeeperEra(ctx)
	if err != nil {
		return err
	}
	addresses, err := reference.FreeAddresses(ctx, 2)
	if err != nil {
		return err
	}
	t.address, t.zooKeeperAddress = addresses[0], addresses[1]
	host, port, _ := net.SplitHostPort(t.zooKeeperAddress)
	zooKeeperFile := filepath.Join(t.dir, "zookeeper.properties")
	kafkaFile, err := t.writeProperties("kafka")
	if err := errors.Join(err, os.WriteFile(zooKeeperFile, fmt.Appendf(nil, "dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\n",
		filepath.ToSlash(filepath.Join(t.dir, "zookeeper")), host, port), 0o600)); err != nil {
		return err
	}
	for _, server := range [][3]string{{"zookeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", zooKeeperFile}, {"kafka", "kafka.Kafka", kafkaFile}} {
		p, err := t.start(ctx, server[0], func(ctx context.Context) *exec.Cmd {
			return jars.Command(ctx, []string{"-XX:-UsePerfData", "-Djava.io.tmpdir=" + t.dir}, server[1], server[2])
		})
		if err != nil {
			return err
		}
		t.old = append(t.old, p)
	}
	return t.connect(ctx, "starting Kafka 3.9")
}

func (t *importTrial) connect(ctx context.Context, step string) error {
	return t.await(ctx, step, func(ctx context.Context) (err error) {
		t.disconnect()
		if t.cluster, err = dial(ctx, t.address); err != nil {
			return err
		} else if len(t.addresses) == 0 {
			return errors.New("no broker is registered")
		}
		t.output, err = t.newReader(countsTopic)
		return err
	})
}

func (t *importTrial) disconnect() {
	if t.output != nil {
		t.output.Close()
	}
	if t.cluster != nil {
		t.kafka.Close()
	}
	t.output, t.cluster = nil, nil
}

func (t *importTrial) ottla(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.binary, args...)
	cmd.Env = []string{} // the user's may hold settings
	return cmd
}

func (t *importTrial) switchOver(ctx context.Context) error {
	file, err := t.writeProperties("ottla")
	if err != nil {
		return err
	}
	err = t.await(ctx, "importing", func(ctx context.Context) error {
		output, err := t.ottla(ctx, "import", "--from", t.address, file).CombinedOutput()
		switch said := string(output); {
		case err != nil && strings.Contains(said, "the source changed"): // Kafka has timed the killed application's transaction out
			return errors.New(said)
		case err != nil || !strings.Contains(said, "of "+ledgerTopic+"-0, is aborted") || !strings.Contains(said, `users again: "app"`):
			return upkeep.Final(errors.Join(err, fmt.Errorf("it said:\n%s", said)))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range t.old {
		p.kill()
	}
	if _, err := t.start(ctx, "ottla", func(ctx context.Context) *exec.Cmd { return t.ottla(ctx, "serve", file, freeConsole) }); err != nil {
		return err
	}
	return t.connect(ctx, "starting Ottla")
}

// beginCounting kills the application while it works, so that it has clicks left to count.
func (t *importTrial) beginCounting(ctx context.Context) error {
	if err := t.createTopics(ctx, clickPartitions, nil, usersTopic, clicksTopic, countsTopic); err != nil {
		return err
	}
	if err := t.produce(ctx, t.clicks.users()...); err != nil {
		return err
	}
	instance, err := t.startInstance(ctx, "first")
	if err != nil {
		return err
	}
	defer instance.kill()
	return t.catchUp(ctx, "on Kafka")
}
