// Package migrate moves a Compose file from Kafka and ZooKeeper to Ottla.
//
// It decides on the file's meaning, with anchors and variables resolved, and leaves the
// text to yamledit. It reads the files that the Compose file names, and contacts nothing.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

// DefaultImage is what the Dockerfile's instructions build.
const DefaultImage = "ottla"

// Options say where a Compose file lies, and what it is to run.
type Options struct {
	Image string // empty: DefaultImage
	// Dir is the file's folder, which has .env and the env_file entries.
	Dir string
	// LookupEnv gives the variables of the shell that would run Compose. It may be nil.
	LookupEnv func(name string) (string, bool)
}

// A Result is a migrated file.
type Result struct {
	Text string
	// Changes say what was done, and Notes what needs a person.
	Changes, Notes []string
}

// A project is a Compose file while it is being changed.
type project struct {
	Options
	Result
	root     *yamledit.Value
	dotEnv   map[string]string
	services []*service // as they were before
}

// Migrate returns the text with Ottla in place of Kafka. A file that has
// been migrated comes back as it is.
func Migrate(text string, options Options) (Result, error) {
	root, err := yamledit.Parse(text)
	if err != nil {
		return Result{}, err
	}
	options.Image = cmp.Or(options.Image, DefaultImage)
	p := &project{Options: options, root: root}
	if err := p.readServices(); err != nil {
		return Result{}, err
	}
	clusters := p.clusters()
	if len(clusters) == 0 {
		if len(p.withRole(migrated)) == 0 {
			return Result{}, errors.New("has no broker on the Confluent, Apache, Bitnami, wurstmeister or Debezium image")
		}
		return Result{Text: text}, nil
	}
	if err := p.checkSupported(clusters); err != nil {
		return Result{}, err
	}
	p.change(clusters)
	p.Text, err = yamledit.Rewrite(text, root, func(key string) bool { return strings.HasPrefix(key, "x-") })
	if err != nil {
		return Result{}, err
	}
	return p.Result, nil
}

func (p *project) change(clusters []*cluster) {
	for _, c := range clusters {
		for _, broker := range c.brokers {
			p.swapBroker(c, broker)
		}
		for _, s := range p.withRole(companion) {
			p.mendCompanion(c, s)
		}
	}
	for _, c := range clusters {
		c.zooKeeperUsers = p.usersOf(c.ensemble)
		p.noteBrokersLeft(c)
	}
	for _, c := range clusters {
		p.connect(c)
	}
	for _, c := range clusters {
		p.retireZooKeeper(c)
	}
	p.noteProject()
}

func (p *project) checkSupported(clusters []*cluster) error {
	var mistakes []error
	for _, c := range clusters {
		ids := map[string]string{}
		for _, b := range c.brokers {
			if n := p.expand(cmp.Or(b.Get("deploy", "replicas").Scalar(), b.Get("scale").Scalar(), "1")); n != "1" && n != "0" {
				mistakes = append(mistakes, fmt.Errorf("%s: runs %s replicas, which would share an id and a volume; write a service for each broker", b.name, n))
			}
			if id := b.id(); id != "" && ids[id] != "" {
				mistakes = append(mistakes, fmt.Errorf("%s: has the broker id %s, as %s does; give each its own", b.name, id, ids[id]))
			}
			ids[b.id()] = b.name
			if len(c.meeting) == 0 && !c.isKRaft && len(clusters) > 1 && p.mountsSettings(b) {
				mistakes = append(mistakes, fmt.Errorf("%s: has its settings in a mounted file, so its cluster is unknown; repeat its id, and zookeeper.connect or its voters, as variables such as %s",
					b.name, b.environment().Dialect.Variable("zookeeper.connect")))
			}
		}
		for _, s := range p.services {
			base := cmp.Or(s.Get("extends", "service").Scalar(), s.Get("extends").Scalar())
			if s.Get("extends", "file") == nil && slices.Contains(names(slices.Concat(c.brokers, c.ensemble)), base) {
				mistakes = append(mistakes, fmt.Errorf("%s: extends %s, and would inherit its changes; migrate the output of `docker compose config --no-interpolate`", s.name, base))
			}
		}
	}
	return errors.Join(mistakes...)
}

func (p *project) noteProject() {
	for _, s := range p.services {
		if file := s.Get("extends", "file").Scalar(); file != "" {
			p.note(s, "extends a service in %q, which was not read", file)
		}
	}
	if p.root.Get("include") != nil {
		p.Notes = append(p.Notes, "include: the included files were not read; look in them for uses of ZooKeeper")
	}
	for _, name := range []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"} {
		if _, err := os.Stat(filepath.Join(p.Dir, name)); err == nil {
			p.Notes = append(p.Notes, name+": Compose lays it over this file, and it was not read; look in it for ZooKeeper and the old image")
		}
	}
	if isLocal(p.Image) {
		p.Notes = append(p.Notes, fmt.Sprintf("the image is never pulled; build it in Ottla's source folder with `docker build -t %s .`", p.Image))
	}
	p.Notes = append(p.Notes, "Ottla starts empty; for one broker, `ottla import` fills its volume from the old cluster while that runs")
}

func (p *project) changed(s *service, format string, args ...any) {
	p.Changes = appendNew(p.Changes, s.name+": "+fmt.Sprintf(format, args...))
}

func (p *project) note(s *service, format string, args ...any) {
	p.Notes = appendNew(p.Notes, s.name+": "+fmt.Sprintf(format, args...))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// freeName returns base, with a number if the map has that key.
func freeName(in *yamledit.Value, base string) string {
	name := base
	for n := 2; in.Get(name) != nil; n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}
