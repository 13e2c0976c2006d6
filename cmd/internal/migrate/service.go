package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

type role int

const (
	companion role = iota // whatever has no other role
	broker
	zooKeeper
	migrated
)

// A service is one entry of services.
type service struct {
	*yamledit.Value
	name    string
	image   string // without tag or digest
	role    role
	dialect string // of a broker
	// variables are what the container gets, with references expanded.
	variables []variable

	mended       bool // it found brokers through ZooKeeper, and does no longer
	isController bool // it was a ZooKeeper
	staysOnKafka bool // it is a broker on an image of the user's own
}

type variable struct {
	name, value string
	inFile      bool // it comes from env_file
}

func (p *project) readServices() error {
	services := p.root.Get("services")
	if !services.Is(yamledit.Map) {
		return errors.New("has no map of services, so it is not a Compose file")
	}
	p.dotEnv = map[string]string{}
	_ = p.readEnvFile(".env", func(name, value string) { p.dotEnv[name] = value }) // optional, and often a Python folder
	var mistakes []error
	for _, name := range services.Keys {
		s := &service{Value: services.Get(name), name: name}
		if err := s.checkShape(); err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		s.image = imageTag.ReplaceAllString(p.expand(s.Get("image").Scalar()), "")
		err := p.readVariables(s)
		if p.classify(s); err != nil && s.dialect != "" {
			mistakes = append(mistakes, fmt.Errorf("%s: env_file: %w", name, err))
		} else if err != nil {
			p.note(s, "its env_file was not read: %v", err)
		}
		p.services = append(p.services, s)
	}
	if v := p.root.Get("volumes"); v.Is(yamledit.List) || v.Scalar() != "" {
		mistakes = append(mistakes, errors.New("volumes: must be a map"))
	}
	return errors.Join(mistakes...)
}

func (s *service) checkShape() error {
	if !s.Is(yamledit.Map) {
		return fmt.Errorf("%s: a service must be a map", s.name)
	}
	for _, key := range []string{"environment", "depends_on", "networks"} {
		if s.Get(key).Scalar() != "" {
			return fmt.Errorf("%s: %s must be a list or a map", s.name, key)
		}
	}
	for _, key := range []string{"volumes", "links", "ports"} {
		if s.Get(key).Scalar() != "" || s.Get(key).Is(yamledit.Map) {
			return fmt.Errorf("%s: %s must be a list", s.name, key)
		}
	}
	return nil
}

var (
	imageTag       = regexp.MustCompile(`(:([\w.-]|\$\w+|\$\{[^}]*\})+)?(@\w+:\w+)?$`)
	kafkaImage     = regexp.MustCompile(`(?:^|/)(?:(confluent)inc/(?:cp-(?:enterprise-)?kafka|cp-server|confluent-local)|(apache)/kafka(?:-native)?|(bitnami)(?:legacy)?/kafka|(wurstmeister|debezium)/kafka)$`)
	zooKeeperImage = regexp.MustCompile(`zookeeper$`)
	startsBroker   = regexp.MustCompile(`/docker/(run|launch)\b|start-kafka\.sh|kafka-server-start|/run\.sh|^start$`)
	startsKeeper   = regexp.MustCompile(`zookeeper-server-start`)
	isScript       = regexp.MustCompile(`^((/bin/)?(ba)?sh (-c )?)?\S*/\S+$`)
)

func (p *project) classify(s *service) {
	command := s.command()
	kafka := kafkaImage.FindStringSubmatch(s.image)
	_, hasDialect := s.variable(dialectVariable)
	switch {
	case hasDialect && kafka == nil:
		s.role = migrated
	case zooKeeperImage.MatchString(s.image), startsKeeper.MatchString(command) && !startsBroker.MatchString(command):
		s.role = zooKeeper
	case kafka != nil && s.Get("build") == nil:
		s.dialect = cmp.Or(kafka[1:]...)
		// Jobs that create topics run on the brokers' image too.
		if command == "" || startsBroker.MatchString(command) || s.advertises() && (s.Get("ports") != nil || isScript.MatchString(command)) {
			s.role = broker
		}
	case s.advertises(), kafka != nil && command == "":
		s.staysOnKafka = true
		p.note(s, "looks like a broker, but its image is none that Ottla knows, so it stays on Kafka")
	}
}

func (s *service) command() string {
	return strings.Join(texts(s.Get("entrypoint"), s.Get("command")), " ")
}

func texts(values ...*yamledit.Value) (all []string) {
	for _, v := range values {
		for _, scalar := range v.Scalars() {
			all = append(all, scalar.Text)
		}
	}
	return all
}

func items(v *yamledit.Value) []*yamledit.Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// members reads what may be a list of names, or a map by name.
func members(v *yamledit.Value) []string {
	if v.Is(yamledit.Map) {
		return slices.Clone(v.Keys)
	}
	return texts(v)
}

func names(services []*service) (all []string) {
	for _, s := range services {
		all = append(all, s.name)
	}
	return all
}

func (p *project) withRole(r role) []*service {
	return slices.DeleteFunc(slices.Clone(p.services), func(s *service) bool { return s.role != r })
}

// removeItems takes entries out of a list or map, and the key with the last of them.
func (s *service) removeItems(key string, remove func(name string, item *yamledit.Value) bool) {
	v := s.Get(key)
	if len(items(v)) == 0 {
		return
	}
	if v.Kind == yamledit.List {
		v.Items = slices.DeleteFunc(v.Items, func(item *yamledit.Value) bool { return remove(item.Text, item) })
	} else {
		v.Delete(slices.DeleteFunc(members(v), func(name string) bool { return !remove(name, v.Get(name)) })...)
	}
	if len(v.Items) == 0 {
		s.Delete(key)
	}
}

func (p *project) readVariables(s *service) error {
	files := s.Get("env_file")
	if files.Is(yamledit.String) {
		files = yamledit.NewList(files.Text)
	}
	var mistakes []error
	for _, file := range items(files) {
		err := p.readEnvFile(p.expand(cmp.Or(file.Get("path").Scalar(), file.Text)), func(name, value string) {
			s.remember(variable{name, value, true})
		})
		if !errors.Is(err, fs.ErrNotExist) || file.Get("required").Scalar() != "false" {
			mistakes = append(mistakes, err)
		}
	}
	environment := s.Get("environment")
	for i, item := range items(environment) {
		name, value, given := strings.Cut(item.Text, "=")
		if environment.Kind == yamledit.Map {
			name, value, given = environment.Keys[i], item.Text, item.Kind != yamledit.Null
		}
		if !given { // the shell's value is passed on
			value = "${" + name + "}"
		}
		s.remember(variable{name, strings.TrimSpace(p.expand(value)), false})
	}
	return errors.Join(mistakes...)
}

func (s *service) remember(v variable) {
	s.variables = append(slices.DeleteFunc(s.variables, func(old variable) bool { return old.name == v.name }), v)
}

func (s *service) variable(name string) (variable, bool) {
	i := slices.IndexFunc(s.variables, func(v variable) bool { return v.name == name })
	if i < 0 {
		return variable{}, false
	}
	return s.variables[i], true
}

// written returns a variable's item in environment, or nil.
func (s *service) written(name string) *yamledit.Value {
	environment := s.Get("environment")
	for _, item := range items(environment) {
		if environment.Kind == yamledit.List && (item.Text == name || strings.HasPrefix(item.Text, name+"=")) {
			return item
		}
	}
	return environment.Get(name)
}

// setVariable takes the value as it is to be written, so Compose will expand it.
func (s *service) setVariable(name, value string) {
	switch environment := s.Ensure("environment", yamledit.Map); {
	case environment.Kind == yamledit.Map:
		environment.Set(name, yamledit.NewString(value))
	case s.written(name) != nil:
		s.written(name).Text = name + "=" + value
	default:
		environment.Items = append(environment.Items, yamledit.NewString(name+"="+value))
	}
	s.remember(variable{name, value, false})
}

// unsetVariable cannot reach into env_file, and leaves a variable from there.
func (s *service) unsetVariable(name string) {
	s.removeItems("environment", func(item string, _ *yamledit.Value) bool { return item == name || strings.HasPrefix(item, name+"=") })
	s.variables = slices.DeleteFunc(s.variables, func(v variable) bool { return v.name == name })
}
