package migrate

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

func (p *project) swapBroker(c *cluster, b *service) {
	p.dropOldData(b)
	p.changed(b, "runs Ottla, with its data in the new volume %s", p.runOttla(b))
	p.mendHealthCheck(c, b)
	b.dropZooKeeperSettings()
	p.noteBroker(c, b)
}

// dropZooKeeperSettings leaves those that a script reads, and the last with Bitnami's
// prefix, without which variables that the image overlooked would take effect.
func (s *service) dropZooKeeperSettings() {
	scripts := strings.Join(texts(s.Get("entrypoint"), s.Get("command"), s.Get("healthcheck")), " ")
	for _, v := range slices.Clone(s.variables) {
		without := &service{dialect: s.dialect, variables: slices.DeleteFunc(slices.Clone(s.variables), func(other variable) bool { return other == v })}
		if strings.HasPrefix(s.key(v.name), "zookeeper.") && !strings.Contains(scripts, v.name) &&
			len(without.environment().Settings) < len(s.environment().Settings) {
			s.unsetVariable(v.name)
		}
	}
}

// isLocal is true of a name that Docker would look for among Docker Hub's official images.
func isLocal(image string) bool { return !strings.Contains(image, "/") }

// runOttla gives a service the image and a volume, whose name it returns.
func (p *project) runOttla(s *service) string {
	s.Set("image", yamledit.NewString(escape(p.Image)))
	s.Delete("platform")
	if isLocal(p.Image) {
		s.Set("pull_policy", yamledit.NewString("never"))
	}
	s.setVariable(dialectVariable, s.dialect)
	s.setVariable(dataVariable, dataDir)
	volumes := p.root.Ensure("volumes", yamledit.Map)
	volume := freeName(volumes, s.name+"-ottla")
	volumes.Set(volume, &yamledit.Value{})
	mounts := s.Ensure("volumes", yamledit.List)
	mounts.Items = append(mounts.Items, yamledit.NewString(volume+":"+dataDir))
	return volume
}

var imageDataDirs = map[string][]string{
	"confluent":    {"/var/lib/kafka/data"},
	"apache":       {"/var/lib/kafka/data", "/tmp/kraft-combined-logs", "/tmp/kafka-logs"},
	"bitnami":      {"/bitnami/kafka/data"},
	"wurstmeister": {"/kafka"},
	"debezium":     {"/kafka/data"},
}

func (p *project) mount(item *yamledit.Value) (source, target string) {
	if item.Kind == yamledit.Map {
		return p.expand(item.Get("source").Scalar()), path.Clean(p.expand(item.Get("target").Scalar()))
	}
	source, rest, found := strings.Cut(p.expand(item.Text), ":/")
	if !found {
		return "", path.Clean(source)
	}
	target, _, _ = strings.Cut(rest, ":")
	return source, path.Clean("/" + target)
}

// mountsSettings tells whether a broker may have settings that its variables do not show.
func (p *project) mountsSettings(b *service) bool {
	return slices.ContainsFunc(slices.Concat(items(b.Get("volumes")), items(b.Get("configs"))), func(item *yamledit.Value) bool {
		_, target := p.mount(item)
		return path.Base(target) == "server.properties" || path.Base(target) == "config"
	})
}

// noteBrokersLeft names those of a cluster's brokers that stay on Kafka.
func (p *project) noteBrokersLeft(c *cluster) {
	for _, s := range p.services {
		if s.staysOnKafka && p.mentions(s, c.ensemble) {
			p.note(s, "shared a ZooKeeper with %s, and is now a separate cluster; give it a stock image before you migrate, to keep them one", strings.Join(names(c.brokers), ", "))
		}
	}
}

// dropOldData unmounts Kafka's data. A host folder above the data may hold settings too, and stays.
func (p *project) dropOldData(b *service) {
	dirs := slices.Concat(imageDataDirs[b.dialect], strings.Split(cmp.Or(b.setting("log.dirs"), b.setting("log.dir")), ","))
	b.removeItems("volumes", func(_ string, item *yamledit.Value) bool {
		source, target := p.mount(item)
		isVolume := !strings.ContainsAny(source, `/\.$~`)
		isData := target == dataDir || slices.ContainsFunc(dirs, func(dir string) bool {
			dir = path.Clean(strings.TrimSpace(dir))
			return dir == target || isVolume && strings.HasPrefix(dir, target+"/")
		})
		if isData && source != "" {
			p.changed(b, "no longer mounts %s, where the old data stays", source)
		}
		return isData
	})
}

var (
	// sendsRequest matches the checks that Ottla's image can run, and that fail until it is ready.
	sendsRequest = regexp.MustCompile(`kafka-(topics|broker-api-versions|configs|consumer-groups)\b|cub kafka-ready`)
	onlyConnects = regexp.MustCompile(`\bnc\s|/dev/tcp/`)
	notInImage   = regexp.MustCompile(`\b(curl|wget|java|jps|ps|pgrep|awk|netstat|ss|kcat|kafkacat|python3?|dub|zookeeper-shell|zk-ready|ruok|srvr|apt-get|apk|yum|microdnf)\b`)
	toolFolder   = regexp.MustCompile(`[\w./${}-]*bin/(kafka-[a-z-]+)`)
)

func (p *project) mendHealthCheck(c *cluster, b *service) {
	test := b.Get("healthcheck", "test")
	text := strings.Join(texts(test), " ")
	if text == "" || text == "NONE" {
		return
	}
	// In a cluster, the port for other nodes opens before the broker is ready.
	works := sendsRequest.MatchString(text) || onlyConnects.MatchString(text) && len(c.brokers) == 1
	if !works || notInImage.MatchString(text) || strings.Contains(text, "--zookeeper") || p.namesAny(text, c.ensemble) {
		b.useOwnHealthCheck()
		p.changed(b, "has Ottla's health check in place of %q", text)
		return
	}
	for _, word := range test.Scalars() {
		word.Text = toolFolder.ReplaceAllString(word.Text, "$1")
	}
}

func (s *service) useOwnHealthCheck() {
	if check := s.Get("healthcheck"); check.Is(yamledit.Map) {
		check.Set("test", yamledit.NewList("CMD", "ottla-healthcheck"))
	}
}

func (p *project) noteBroker(c *cluster, b *service) {
	if command := b.command(); command != "" && startsBroker.FindString(command) != command {
		p.note(b, "has a command of its own; Ottla's image has a shell and Kafka's common commands, but no Java and no ZooKeeper to wait for")
	}
	for _, item := range items(b.Get("volumes")) {
		switch _, target := p.mount(item); {
		case path.Base(target) == "docker.sock":
			p.note(b, "mounts the Docker socket, which Ottla never asks for a mapped port; give fixed ports, and remove the mount")
		case path.Base(target) == "server.properties":
			p.note(b, "mounts %s, which was not read; run `ottla check` on it", target)
		case path.Base(target) == "config":
			p.note(b, "mounts %s, which was not read; run `ottla check` on a server.properties in it", target)
		case path.Ext(target) == ".jar", strings.Contains(target, "initdb.d"):
			p.note(b, "mounts %s, which Ottla does not load", target)
		}
	}
	for _, v := range b.variables {
		key := b.key(v.name)
		replicas, _ := strconv.Atoi(v.value)
		switch {
		case strings.Contains(v.name, "JMX") && strings.HasSuffix(v.name, "PORT"), strings.Contains(v.value, "-javaagent"):
			p.note(b, "Ottla has no JMX and loads no Java agent, so what reads its metrics that way gets none")
		case strings.HasSuffix(v.name, "_COMMAND") && v.name != "BROKER_ID_COMMAND":
			p.note(b, "%s runs in Ottla's image, which may lack the programs that it calls; a fixed value is safer", v.name)
		case strings.HasSuffix(key, ".replication.factor") && !strings.HasPrefix(key, "confluent.") && replicas > len(c.brokers):
			p.note(b, "%s asks for %d replicas, and the cluster has fewer brokers; lower it", v.name, replicas)
		case strings.HasSuffix(key, "sasl.enabled.mechanisms") && strings.Contains(v.value, "SCRAM"):
			p.note(b, "SCRAM users that were stored in ZooKeeper must be added again, with `kafka-configs --bootstrap-server`")
		case key == "controller.quorum.bootstrap.servers" && len(c.brokers) > 1 && b.setting("controller.quorum.voters") == "":
			p.note(b, "Ottla's voters are fixed; give controller.quorum.voters=ID@HOST:PORT,... in place of %s", v.name)
		}
	}
	if strings.HasSuffix(b.image, "cp-server") || strings.HasSuffix(b.image, "confluent-local") {
		p.note(b, "the old image's REST APIs are gone")
	}
}
