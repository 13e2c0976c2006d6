package migrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

// namesAny looks for the services' host names, but not as part of a path, flag or longer name.
func (p *project) namesAny(text string, services []*service) bool {
	for _, s := range services {
		for _, host := range p.hostNames(s) {
			if regexp.MustCompile(`(^|//|/tcp/|[^\w./-])` + regexp.QuoteMeta(host) + `($|[^\w.-])`).MatchString(text) {
				return true
			}
		}
	}
	return false
}

// mentions tells whether a service's settings or scripts name one of others.
func (p *project) mentions(s *service, others []*service) bool {
	scripts := texts(s.Get("entrypoint"), s.Get("command"), s.Get("healthcheck", "test"))
	return p.namesAny(strings.Join(append(s.values(), p.expand(strings.Join(scripts, " "))), " "), others)
}

// needsZooKeeper matches the images that name their ZooKeeper in files of their own.
var needsZooKeeper = regexp.MustCompile(`clickhouse|solr|hbase|nifi|druid|pinot|storm|pulsar|kafka-manager|cmak`)

// usersOf names the services that need a ZooKeeper once the brokers do not. In doubt a service
// does: a ZooKeeper that stays costs memory, and one that is missing breaks something.
func (p *project) usersOf(ensemble []*service) (users []string) {
	for _, s := range p.services {
		if slices.Contains(ensemble, s) || len(ensemble) == 0 {
			continue
		}
		shares := p.namesAny(strings.Join(texts(s.Get("network_mode"), s.Get("volumes_from"), s.Get("pid"), s.Get("ipc")), " "), ensemble)
		onlyWaitsForIt := s.waitsFor(ensemble) && !s.waitsFor(p.withRole(broker)) && !s.mended && !p.mentions(s, p.withRole(broker))
		if shares || s.role != broker && s.role != migrated && (p.mentions(s, ensemble) || onlyWaitsForIt || needsZooKeeper.MatchString(s.image)) {
			users = append(users, s.name)
		}
	}
	return users
}

func (s *service) waitsFor(others []*service) bool {
	return slices.ContainsFunc(append(members(s.Get("depends_on")), texts(s.Get("links"))...), func(name string) bool { return isOneOf(name, others) })
}

// isOneOf takes a service's name, or a link to it.
func isOneOf(link string, services []*service) bool {
	name, _, _ := strings.Cut(link, ":")
	return slices.Contains(names(services), name)
}

func (s *service) dependOn(others []*service) {
	dependencies := s.Ensure("depends_on", yamledit.List)
	for _, other := range others {
		if dependencies.Kind == yamledit.List {
			dependencies.Items = append(dependencies.Items, yamledit.NewString(other.name))
		} else {
			dependencies.Ensure(other.name, yamledit.Map).Set("condition", yamledit.NewString("service_started"))
		}
	}
}

// retireZooKeeper removes what has become neither a controller nor needed by others, and mends the start order.
func (p *project) retireZooKeeper(c *cluster) {
	retired := slices.DeleteFunc(slices.Clone(c.ensemble), func(s *service) bool { return s.isController })
	for _, s := range p.services {
		if slices.Contains(c.ensemble, s) || slices.Contains(c.zooKeeperUsers, s.name) {
			continue
		}
		if s.role == companion && (s.mended || s.waitsFor(c.ensemble)) && !s.waitsFor(p.withRole(broker)) && !p.isAwaitedBy(c.brokers, s) {
			s.dependOn(c.brokers)
			p.changed(s, "starts after the brokers")
		}
		if s.role == companion && !s.mended && s.waitsFor(c.ensemble) && len(c.zooKeeperUsers) == 0 {
			p.note(s, "waited for ZooKeeper and does not name it; make sure that its own files do not either")
		}
		for _, key := range []string{"depends_on", "links"} {
			s.removeItems(key, func(name string, _ *yamledit.Value) bool { return isOneOf(name, retired) })
		}
	}
	for _, keeper := range retired {
		if len(c.zooKeeperUsers) > 0 {
			p.note(keeper, "stays, for %s; no broker registers in it any more, so nothing finds one there", strings.Join(c.zooKeeperUsers, ", "))
		} else {
			p.root.Get("services").Delete(keeper.name)
			p.changed(keeper, "is removed")
		}
	}
}

// isAwaitedBy tells whether any of services starts after s, so that s cannot start after them.
func (p *project) isAwaitedBy(services []*service, s *service) bool {
	awaited := []*service{s}
	for i := 0; i < len(awaited); i++ {
		for _, other := range p.services {
			if other.waitsFor(awaited[i:i+1]) && !slices.Contains(awaited, other) {
				awaited = append(awaited, other)
			}
		}
	}
	return slices.ContainsFunc(services, func(b *service) bool { return slices.Contains(awaited, b) })
}
