package migrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

// discoveries are the variables by which known companions found brokers through ZooKeeper.
var discoveries = []struct {
	old          *regexp.Regexp
	new          string // a template
	withProtocol bool
}{
	{regexp.MustCompile(`^(SCHEMA_REGISTRY_KAFKASTORE)_CONNECTION_URL$`), "${1}_BOOTSTRAP_SERVERS", true},
	{regexp.MustCompile(`^(KAFKA_REST)_ZOOKEEPER_CONNECT$`), "${1}_BOOTSTRAP_SERVERS", true},
	{regexp.MustCompile(`^(CONNECT|CONTROL_CENTER|KSQL)_ZOOKEEPER_CONNECT$`), "${1}_BOOTSTRAP_SERVERS", false},
	{regexp.MustCompile(`^(KAFKA_CLUSTERS_\d+)_ZOOKEEPER$`), "${1}_BOOTSTRAPSERVERS", false},
}

func (p *project) mendCompanion(c *cluster, s *service) {
	for _, v := range slices.Clone(s.variables) {
		if !p.leadsTo(v.value, c) {
			continue
		}
		for _, d := range discoveries {
			if d.old.MatchString(v.name) {
				p.useBootstrap(c, s, v, d.old.ReplaceAllString(v.name, d.new), d.withProtocol)
			}
		}
		if v.name == "ZOOKEEPER_CONNECT" && s.image == "obsidiandynamics/kafdrop" {
			p.useBootstrap(c, s, v, "KAFKA_BROKERCONNECT", false)
		}
	}
	p.mendCommands(c, s)
}

// leadsTo tells whether a ZooKeeper connect string is this cluster's.
func (p *project) leadsTo(connect string, c *cluster) bool {
	hosts, chroot, _ := strings.Cut(connect, "/")
	return p.namesAny(hosts, c.ensemble) &&
		slices.ContainsFunc(c.meeting, func(place string) bool { return strings.HasSuffix(place, "/"+strings.Trim(chroot, "/")) })
}

func (p *project) useBootstrap(c *cluster, s *service, old variable, name string, withProtocol bool) {
	if _, has := s.variable(name); !has {
		s.setVariable(name, c.bootstrap(withProtocol))
		p.noteBootstrap(c, s)
	}
	if s.unsetVariable(old.name); old.inFile {
		p.note(s, "remove %s from its env_file", old.name)
	}
	s.mended = true
	p.changed(s, "finds the brokers by %s, not %s", name, old.name)
}

func (p *project) noteBootstrap(c *cluster, s *service) {
	if l := c.brokers[0].bootstrapListener(); l.protocol != plaintext {
		p.note(s, "now calls the brokers' %s listener, and needs client settings for it", l.protocol)
	} else if l.isLoopback() && s.Get("network_mode") == nil {
		p.note(s, "cannot reach brokers that advertise only %s; give them a listener on their service's name", l.address())
	}
}

var (
	zooKeeperFlag = regexp.MustCompile(`--zookeeper([= \t]+|\s*\\\n\s*)(["']?)([^\s"';&|)]+)`)
	kafkaTool     = regexp.MustCompile(`kafka-(topics|configs|consumer-groups|console-consumer|reassign-partitions)\b`)
	waitsForReady = regexp.MustCompile(`cub zk-ready\s+(\S+)`)
)

// mendCommands points Kafka's tools at the brokers.
func (p *project) mendCommands(c *cluster, s *service) {
	for _, script := range []*yamledit.Value{s.Get("entrypoint"), s.Get("command"), s.Get("healthcheck", "test")} {
		before, words := texts(script), script.Scalars()
		isTool := kafkaTool.MatchString(s.command() + " " + strings.Join(before, " "))
		isOurs := func(connect string) bool {
			if v, ok := s.variable(strings.Trim(connect, "${}")); ok {
				connect = v.value
			}
			return p.leadsTo(p.expand(connect), c)
		}
		bootstrap := c.bootstrap(false)
		for i, word := range words {
			if isTool && word.Text == "--zookeeper" && i+1 < len(words) && isOurs(words[i+1].Text) {
				word.Text, words[i+1].Text = "--bootstrap-server", bootstrap
			}
			word.Text = zooKeeperFlag.ReplaceAllStringFunc(word.Text, func(flag string) string {
				if m := zooKeeperFlag.FindStringSubmatch(flag); isTool && isOurs(m[3]) {
					return "--bootstrap-server" + m[1] + m[2] + bootstrap
				}
				return flag
			})
			word.Text = waitsForReady.ReplaceAllStringFunc(word.Text, func(wait string) string {
				if isOurs(waitsForReady.FindStringSubmatch(wait)[1]) {
					return "cub kafka-ready -b " + bootstrap + " 1"
				}
				return wait
			})
		}
		if !slices.Equal(before, texts(script)) {
			s.mended = true
			p.changed(s, "its commands call the brokers, not ZooKeeper")
			p.noteBootstrap(c, s)
		}
	}
}
