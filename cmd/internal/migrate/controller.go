package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

const (
	firstBrokerID     = 1001 // as ZooKeeper generated them
	firstControllerID = 901  // below the ids that brokers generate
	// firstControllerPort is for a new service, which may share a network with a ZooKeeper that stays.
	firstControllerPort = 2281
)

// connect gives several brokers what ZooKeeper gave them: ids, and a place to meet.
func (p *project) connect(c *cluster) {
	p.giveIDs(c)
	if len(c.brokers) == 1 {
		return
	}
	if c.isKRaft {
		brokers := slices.DeleteFunc(slices.Clone(c.brokers), func(b *service) bool {
			role, _ := b.variable("NODE_ROLE")
			return b.setting("process.roles") == "controller" || role.value == "controller"
		})
		for _, node := range c.brokers {
			node.setSetting("ottla.cluster.brokers", strconv.Itoa(len(brokers)))
		}
		return
	}
	controllers, voters := p.controllersFor(c), []string{}
	id := firstControllerID
	for _, s := range controllers {
		id, _ = strconv.Atoi(c.freeID(id))
		p.makeController(c, s, strconv.Itoa(id))
		host := s.name
		if s.Get("network_mode") != nil {
			host = "localhost"
		}
		voters = append(voters, fmt.Sprintf("%d@%s:%s", id, host, c.ports[s]))
		id++
	}
	for _, node := range slices.Concat(controllers, c.brokers) {
		node.setSetting("controller.quorum.voters", strings.Join(voters, ","))
		node.setSetting("ottla.cluster.brokers", strconv.Itoa(len(c.brokers)))
	}
	for _, b := range c.brokers {
		if !slices.Contains(c.ensemble, controllers[0]) {
			b.dependOn(controllers)
		}
		p.startTogether(c, b)
	}
	for _, s := range controllers {
		p.changed(s, "is Ottla's controller for %s, with its data in the new volume %s", strings.Join(names(c.brokers), ", "), p.runOttla(s))
	}
}

func (p *project) giveIDs(c *cluster) {
	for _, b := range c.brokers {
		// A variable would outrank the id in a mounted file, and one broker can do without.
		if b.id() != "" || c.isKRaft || len(c.brokers) == 1 && p.mountsSettings(b) {
			continue
		}
		first := firstBrokerID
		if b.dialect == "debezium" {
			first = 1
		}
		b.setSetting("broker.id", c.freeID(first))
		if hook, _ := b.variable("BROKER_ID_COMMAND"); hook.inFile {
			b.setVariable(hook.name, "")
		} else {
			b.unsetVariable(hook.name)
		}
		p.changed(b, "has the broker id %s", b.id())
	}
}

func (c *cluster) freeID(from int) string {
	for slices.ContainsFunc(c.brokers, func(b *service) bool { return b.id() == strconv.Itoa(from) }) {
		from++
	}
	return strconv.Itoa(from)
}

// startTogether keeps a broker from waiting for one that is not ready until its topics have all their replicas.
func (p *project) startTogether(c *cluster, b *service) {
	for _, other := range c.brokers {
		if condition := b.Get("depends_on", other.name, "condition"); condition.Scalar() == "service_healthy" && len(other.environment().Topics) > 0 {
			condition.Text = "service_started"
			p.changed(b, "starts without waiting for %s to be healthy, as that creates topics first", other.name)
		}
	}
}

// controllersFor returns an odd number of the ZooKeeper services if they are free, and else a new service.
func (p *project) controllersFor(c *cluster) []*service {
	free := slices.DeleteFunc(slices.Clone(c.ensemble), func(s *service) bool { return s.isController || c.ports[s] == "" })
	if len(free) > 0 && len(c.zooKeeperUsers) == 0 {
		return free[:len(free)-1+len(free)%2]
	}
	services := p.root.Get("services")
	s := &service{Value: &yamledit.Value{Kind: yamledit.Map}, name: freeName(services, "ottla-controller")}
	s.Set("image", yamledit.NewString(p.Image))
	if restart := c.brokers[0].Get("restart"); restart != nil {
		s.Set("restart", restart.Clone())
	}
	if profiles := c.brokers[0].Get("profiles"); profiles != nil && !slices.ContainsFunc(c.brokers, func(b *service) bool { return !profiles.Equal(b.Get("profiles")) }) {
		s.Set("profiles", profiles.Clone())
	}
	c.ports[s] = strconv.Itoa(firstControllerPort + len(services.Keys) - len(p.services))
	services.Set(s.name, s.Value)
	return []*service{s}
}

var (
	// decisions are the settings that the controller applies for the whole cluster.
	decisions = regexp.MustCompile(`^(num\.partitions|default\.replication\.factor|min\.insync\.replicas|unclean\.leader\.election\.enable|delete\.topic\.enable|` +
		`auto\.leader\.rebalance\.enable|leader\.imbalance\.check\..*|broker\.(session\.timeout|heartbeat\.interval)\.ms|` +
		`(offsets\.topic|transaction\.state\.log)\.replication\.factor|authorizer\.class\.name|super\.users|allow\.everyone\..*|log\.cleanup\.policy)$`)
	// logins are what it needs to serve and to call a listener with TLS or SASL.
	logins = regexp.MustCompile(`^(ssl|sasl|tls|listener|inter\.broker\.(listener|user|password)|security|principal|client\.(users|passwords)|certificate|broker\.(user|password)|opts|ottla\.sasl)(\.|$)`)
)

// makeController has a service listen as the brokers do for each other, so that they need no
// new listener or login, and the cluster is no more open than it was.
func (p *project) makeController(c *cluster, s *service, id string) {
	model := c.brokers[0]
	name := model.interBrokerListener()
	protocol := model.protocol(name)
	s.Delete("build", "command", "entrypoint", "working_dir", "user", "env_file", "volumes", "tmpfs", "secrets", "configs", "ports", "expose", "depends_on", "links")
	if environment := s.Get("environment"); environment != nil {
		*environment = yamledit.Value{Kind: environment.Kind}
	}
	s.variables, s.dialect, s.isController = nil, model.dialect, true
	s.useOwnHealthCheck()
	p.joinNetworks(c, s)
	if protocol != plaintext {
		p.shareLogin(model, s)
	}
	s.setSetting("broker.id", id)
	s.setSetting("process.roles", "controller")
	s.setSetting("listeners", name+"://:"+c.ports[s])
	if protocol == plaintext && name != plaintext {
		s.setSetting("listener.security.protocol.map", name+":"+plaintext)
		s.setSetting("inter.broker.listener.name", name)
	}
	for _, v := range model.variables {
		if key := model.key(v.name); decisions.MatchString(key) || protocol != plaintext && logins.MatchString(key) {
			copyVariable(v, model, s)
		}
	}
	if strings.HasSuffix(protocol, "SSL") {
		p.note(s, "uses the key store of %s; where host names are verified, give it a certificate for the name %q", model.name, s.name)
	}
	for _, b := range c.brokers {
		for _, l := range b.listeners() {
			if l.name == name && l.isLoopback() && b.Get("network_mode") == nil {
				p.note(b, "advertises %s to other nodes, where they cannot reach it; add a listener on the service's name, and make it inter.broker.listener.name", l.address())
			}
		}
	}
}

// shareLogin mounts what holds a broker's keys and passwords, so that none is copied into the file.
func (p *project) shareLogin(model, s *service) {
	for _, key := range []string{"user", "env_file", "volumes", "secrets", "configs"} {
		if v := model.Get(key); v != nil {
			s.Set(key, v.Clone())
		}
	}
	s.removeItems("volumes", func(_ string, item *yamledit.Value) bool {
		_, target := p.mount(item)
		return target == dataDir || strings.HasSuffix(target, "docker.sock")
	})
	file := &service{Value: &yamledit.Value{Kind: yamledit.Map}}
	if files := s.Get("env_file"); files != nil {
		file.Set("env_file", files)
	}
	_ = p.readVariables(file) // it has been read for the broker
	s.variables = file.variables
	if len(s.environment().Topics) > 0 {
		s.setSetting("create.topics", "")
	}
}

func copyVariable(v variable, from, to *service) {
	if have, ok := to.variable(v.name); ok && have == v {
		return
	}
	text := escape(v.value)
	if item := from.written(v.name); item != nil {
		given := item.Kind != yamledit.Null
		if text = item.Text; from.Get("environment").Is(yamledit.List) {
			_, text, given = strings.Cut(text, "=")
		}
		if !given {
			text = "${" + v.name + "}"
		}
	}
	to.setVariable(v.name, text)
}

// joinNetworks lets the controller reach every broker, which ZooKeeper never had to.
func (p *project) joinNetworks(c *cluster, s *service) {
	model := c.brokers[0]
	if mode := model.Get("network_mode"); mode != nil && mode.Text != "bridge" {
		s.Set("network_mode", mode.Clone())
		s.Delete("networks")
		return
	}
	s.Delete("network_mode")
	if hosts := model.Get("extra_hosts"); hosts != nil {
		s.Set("extra_hosts", hosts.Clone())
	}
	if s.Get("networks") == nil && !slices.ContainsFunc(c.brokers, func(b *service) bool { return b.Get("networks") != nil }) {
		return
	}
	for _, b := range c.brokers {
		theirs := members(b.Get("networks"))
		if len(theirs) == 0 {
			theirs = []string{"default"}
		}
		networks := s.Ensure("networks", yamledit.List)
		switch {
		case slices.ContainsFunc(theirs, func(name string) bool { return slices.Contains(members(networks), name) }):
		case networks.Kind == yamledit.Map:
			networks.Set(theirs[0], &yamledit.Value{})
		default:
			networks.Items = append(networks.Items, yamledit.NewString(theirs[0]))
		}
	}
}
