package migrate

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// A cluster is the brokers that found each other through one ZooKeeper path, or one KRaft quorum.
type cluster struct {
	brokers []*service
	isKRaft bool
	// meeting says where they met: the voters, or each ZooKeeper address with the chroot.
	meeting []string
	// ensemble is the file's ZooKeeper services that it used, and ports has those that brokers name.
	ensemble       []*service
	ports          map[*service]string
	zooKeeperUsers []string // other than brokers
}

func (p *project) clusters() (clusters []*cluster) {
	for _, b := range p.withRole(broker) {
		c := p.clusterOf(b)
		i := slices.IndexFunc(clusters, func(other *cluster) bool {
			return slices.ContainsFunc(c.meeting, func(place string) bool { return slices.Contains(other.meeting, place) })
		})
		if i < 0 {
			clusters = append(clusters, c)
			continue
		}
		clusters[i].brokers, clusters[i].meeting = append(clusters[i].brokers, b), append(clusters[i].meeting, c.meeting...)
		for _, keeper := range c.ensemble {
			clusters[i].add(keeper, c.ports[keeper])
		}
	}
	for _, c := range clusters {
		for _, keeper := range p.withRole(zooKeeper) {
			if p.mentions(keeper, c.ensemble) {
				c.add(keeper, "")
			}
		}
	}
	return clusters
}

func (c *cluster) add(keeper *service, port string) {
	if !slices.Contains(c.ensemble, keeper) {
		c.ensemble = append(c.ensemble, keeper)
	}
	c.ports[keeper] = cmp.Or(c.ports[keeper], port)
}

func (p *project) clusterOf(b *service) *cluster {
	c := &cluster{brokers: []*service{b}, ports: map[*service]string{}}
	if voters := cmp.Or(b.setting("controller.quorum.voters"), b.setting("controller.quorum.bootstrap.servers")); voters != "" {
		c.isKRaft = true
		if !strings.Contains(voters, "localhost") || b.Get("network_mode") != nil {
			c.meeting = strings.Split(strings.ReplaceAll(voters, " ", ""), ",")
		}
	}
	connect, chroot, _ := strings.Cut(b.setting("zookeeper.connect"), "/")
	for address := range strings.FieldsFuncSeq(connect, func(r rune) bool { return r == ',' || r == ' ' }) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = address, "2181"
		}
		if keeper := p.zooKeeperAt(host, port); keeper != nil {
			c.add(keeper, port)
			address = keeper.name
		} else {
			p.note(b, "its ZooKeeper at %q is no service of this file; stop that yourself if nothing else uses it", address)
		}
		if !c.isKRaft {
			c.meeting = append(c.meeting, address+"/"+strings.Trim(chroot, "/"))
		}
	}
	return c
}

// zooKeeperAt finds a ZooKeeper by a name, or else by a port that it has on the host.
func (p *project) zooKeeperAt(host, port string) *service {
	keepers := p.withRole(zooKeeper)
	for _, s := range keepers {
		if slices.Contains(p.hostNames(s), host) {
			return s
		}
	}
	if host != "localhost" && !strings.HasSuffix(host, ".docker.internal") && !strings.HasPrefix(host, "$") && net.ParseIP(host) == nil {
		return nil
	}
	for _, s := range keepers {
		for _, text := range append(texts(s.Get("ports")), s.values()...) {
			if slices.Contains(strings.Split(p.expand(text), ":"), port) {
				return s
			}
		}
	}
	if len(keepers) == 1 && (port == "2181" && host == "localhost" || strings.HasPrefix(host, "$")) {
		return keepers[0]
	}
	return nil
}

// hostNames are those under which other containers reach a service.
func (p *project) hostNames(s *service) []string {
	all := append([]string{s.name}, texts(s.Get("container_name"), s.Get("hostname"))...)
	for _, network := range items(s.Get("networks")) {
		all = append(all, texts(network.Get("aliases"), network.Get("ipv4_address"))...)
	}
	for _, other := range p.services {
		for _, link := range texts(other.Get("links")) {
			if alias, ok := strings.CutPrefix(link, s.name+":"); ok {
				all = append(all, alias)
			}
		}
	}
	for i := range all {
		all[i] = p.expand(all[i])
	}
	return all
}

func (s *service) values() (all []string) {
	for _, v := range s.variables {
		all = append(all, v.value)
	}
	return all
}

// bootstrap lists the brokers' addresses for other containers.
func (c *cluster) bootstrap(withProtocol bool) string {
	var addresses []string
	for _, b := range c.brokers {
		l := b.bootstrapListener()
		if addresses = append(addresses, l.address()); withProtocol {
			addresses[len(addresses)-1] = l.protocol + "://" + l.address()
		}
	}
	return strings.Join(addresses, ",")
}
