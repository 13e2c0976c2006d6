package kafkacli

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func configsTool() tool {
	return tool{
		name: "configs", summary: "Describe or alter settings, quotas and SCRAM users", run: runConfigs,
		example: "  ottla configs --alter --topic orders --add-config retention.ms=60000\n" +
			"  ottla configs --alter --user app --add-config 'SCRAM-SHA-256=[password=secret]'",
		flags: withConnection(
			flag{"describe", "show an entity's settings"}, flag{"alter", "change them"}, flag{"all", "describe defaults too"},
			flag{"entity-type TYPE...", "the %: topics, brokers, broker-loggers, groups, client-metrics, users, clients or ips"},
			flag{"entity-name NAME...", "the entity's %"}, flag{"entity-default", "the default entity of that type"},
			flag{"add-config LIST", "a % to set, as in k1=v1,k2=[v2,v3]"}, flag{"add-config-file FILE", "a properties % to set"},
			flag{"delete-config LIST...", "a % of keys to remove"},
			flag{"topic NAME", "the topic %"}, flag{"group ID", "the group %"}, flag{"client-metrics NAME", "the subscription %"},
			flag{"broker ID", "the broker %"}, flag{"broker-defaults", "all brokers"}, flag{"broker-logger ID", "the loggers of broker %"},
			flag{"user NAME", "the user %"}, flag{"user-defaults", "all users"},
			flag{"client ID", "the client %"}, flag{"client-defaults", "all clients"},
			flag{"ip ADDRESS", "connections from %"}, flag{"ip-defaults", "all addresses"},
			flag{"force", "do not ask; nothing is ever asked"},
			flag{"zk-tls-config-file FILE", "!there is no ZooKeeper; use --command-config"}),
		report: func(c *call, e exception) int {
			c.logf("Error while executing config command with args '%s'\n%s", withoutSecrets(c.args), e.awaited())
			return 1
		},
	}
}

// withoutSecrets ends each argument at the first setting that may be one, as set-up jobs' logs are kept.
func withoutSecrets(args []string) string {
	secret, shown := regexp.MustCompile(`(?is)((?:password|secret|jaas|\.key)[^=,]*=).*`), make([]string, len(args))
	for i, arg := range args {
		shown[i] = secret.ReplaceAllString(arg, "${1}[hidden]")
	}
	return strings.Join(shown, " ")
}

// An entity is one of a kind, all of them if it has no name, or their default if the name is empty.
type entity struct {
	kind string
	name *string
}

func (e entity) singular() string { return strings.TrimSuffix(e.kind, "s") }

type resourceKind struct {
	resource kmsg.ConfigResourceType
	dynamic  kmsg.ConfigSource
}

func resourceKinds() map[string]resourceKind {
	return map[string]resourceKind{
		"topics":         {kmsg.ConfigResourceTypeTopic, kmsg.ConfigSourceDynamicTopicConfig},
		"brokers":        {kmsg.ConfigResourceTypeBroker, kmsg.ConfigSourceDynamicBrokerConfig},
		"broker-loggers": {kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigSourceDynamicBrokerLoggerConfig},
		"client-metrics": {kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigSourceClientMetricsConfig},
		"groups":         {kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigSourceGroupConfig},
	}
}

func (c *call) entities() (entities []entity, err error) {
	for _, kind := range c.texts("entity-type") {
		entities = append(entities, entity{kind: kind})
	}
	named := 0
	for _, name := range c.order {
		if name != "entity-name" && name != "entity-default" {
			continue
		}
		i := slices.IndexFunc(entities, func(e entity) bool { return e.name == nil })
		if i < 0 {
			return nil, rejectf("Each --entity-name and --entity-default needs an --entity-type")
		}
		if entities[i].name = new(""); name == "entity-name" {
			entities[i].name, named = &c.texts(name)[named], named+1
		}
	}
	long := len(entities)
	for _, short := range c.among("topic", "client", "user", "broker", "broker-logger", "ip", "client-metrics", "group",
		"client-defaults", "user-defaults", "broker-defaults", "ip-defaults") {
		kind := strings.TrimSuffix(strings.TrimSuffix(short, "-defaults"), "s") + "s"
		entities = append(entities, entity{kind, new(c.text(short))})
	}
	if long > 0 && len(entities) > long {
		return nil, rejectf("--entity-{type,name,default} should not be used in conjunction with specific entity flags")
	}
	return entities, c.checkEntities(entities)
}

func (c *call) checkEntities(entities []entity) error {
	for _, name := range []string{"entity-name", "topic", "client", "user", "broker", "broker-logger", "ip", "client-metrics", "group"} {
		if slices.Contains(c.texts(name), "") { // as from an unset variable, which must not alter the default
			return rejectf("--%s cannot be empty", name)
		}
	}
	var kinds []string
	for _, e := range entities {
		_, isResource := resourceKinds()[e.kind]
		if !isResource && quotaEntityType(e.kind) == "" {
			return rejectf("Invalid entity type %s, the entity type must be one of %s, users, clients, ips", e.kind, strings.Join(sortedKeys(resourceKinds()), ", "))
		}
		if e.name == nil && c.has("alter") {
			return rejectf("An entity name must be specified for every entity type")
		}
		if e.name != nil && *e.name != "" && strings.HasPrefix(e.kind, "broker") {
			if _, err := strconv.ParseInt(*e.name, 10, 32); err != nil {
				return rejectf("The entity name for %s must be a valid integer broker id, but it is: %s", e.kind, *e.name)
			}
		}
		kinds = append(kinds, e.kind)
	}
	if slices.Sort(kinds); len(kinds) == 0 {
		return rejectf("At least one entity type must be specified")
	} else if len(kinds) > 1 && !slices.Equal(kinds, []string{"clients", "users"}) {
		return rejectf("Only 'users' and 'clients' entity types may be specified together")
	}
	return nil
}

func runConfigs(c *call) error {
	action, err := c.action("describe", "alter")
	alter := []string{"alter"}
	if err = cmp.Or(err, c.onlyWith(action, map[string][]string{"add-config": alter, "add-config-file": alter, "delete-config": alter, "all": {"describe"}})); err != nil {
		return err
	}
	entities, err := c.entities()
	if err != nil {
		return err
	}
	if action == "alter" {
		return c.alterConfigs(entities)
	}
	if err := c.connect(); err != nil {
		return err
	}
	if kind, isResource := resourceKinds()[entities[0].kind]; isResource {
		return c.describeConfigs(entities[0], kind)
	}
	return c.describeQuotasAndUsers(entities)
}

// parseConfigList reads k1=v1,k2=[v2,v3].
func parseConfigList(list string) (properties, error) {
	p := properties{}
	for _, pair := range splitOutsideBrackets(strings.TrimRight(list, ","), ',') {
		parts := splitOutsideBrackets(pair, '=')
		if len(parts) != 2 {
			return nil, rejectf(`Invalid entity config: all configs to be added must be in the format "key=val" or  "key=[val1,val2]" to group values which contain commas.`)
		}
		p[strings.TrimSpace(parts[0])] = strings.TrimSpace(strings.NewReplacer("[", "", "]", "").Replace(parts[1]))
	}
	return p, nil
}

func splitOutsideBrackets(text string, separator byte) (parts []string) {
	start, inside := 0, false
	for i := range len(text) {
		if inside = text[i] == '[' || inside && text[i] != ']'; !inside && text[i] == separator {
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func (c *call) configChanges() (added properties, deleted []string, err error) {
	if len(c.among("add-config", "add-config-file", "delete-config")) == 0 {
		return nil, nil, rejectf("At least one of --add-config, --add-config-file, or --delete-config must be specified with --alter")
	}
	for _, list := range c.texts("delete-config") {
		for key := range strings.SplitSeq(list, ",") {
			deleted = append(deleted, strings.TrimSpace(key))
		}
	}
	if added, err = c.properties("add-config-file", ""); err == nil && c.has("add-config") {
		var listed properties
		listed, err = parseConfigList(c.text("add-config"))
		maps.Copy(added, listed)
	}
	return added, deleted, err
}

func (c *call) alterConfigs(entities []entity) error {
	added, deleted, err := c.configChanges()
	if err != nil {
		return err
	}
	first := entities[0]
	if kind, isResource := resourceKinds()[first.kind]; !isResource {
		err = c.alterQuotasOrUser(entities, added, deleted)
	} else if err = c.connect(); err == nil {
		err = c.alterResource(kind.resource, *first.name, added, deleted)
	}
	if err != nil {
		return err
	}
	if *first.name == "" {
		c.printf("Completed updating default config for %s in the cluster.\n", first.kind)
	} else {
		c.printf("Completed updating config for %s %s.\n", first.singular(), *first.name)
	}
	return nil
}

func (c *call) alterResource(kind kmsg.ConfigResourceType, name string, added properties, deleted []string) error {
	resource, req := kmsg.NewIncrementalAlterConfigsRequestResource(), kmsg.NewPtrIncrementalAlterConfigsRequest()
	resource.ResourceType, resource.ResourceName = kind, name
	for _, key := range deleted {
		change := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		change.Name, change.Op, change.Value = key, kmsg.IncrementalAlterConfigOpDelete, new("")
		resource.Configs = append(resource.Configs, change)
	}
	for _, key := range sortedKeys(added) {
		change := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		change.Name, change.Op, change.Value = key, kmsg.IncrementalAlterConfigOpSet, new(added[key])
		resource.Configs = append(resource.Configs, change)
	}
	req.Resources = append(req.Resources, resource)
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Resources); i++ {
		err = refusal(resp.Resources[i].ErrorCode, resp.Resources[i].ErrorMessage)
	}
	return err
}

func (c *call) describeResources(kind kmsg.ConfigResourceType, names []string) (map[string]kmsg.DescribeConfigsResponseResource, error) {
	req, described := kmsg.NewPtrDescribeConfigsRequest(), map[string]kmsg.DescribeConfigsResponseResource{}
	req.IncludeSynonyms = true
	for _, name := range names {
		resource := kmsg.NewDescribeConfigsRequestResource()
		resource.ResourceType, resource.ResourceName = kind, name
		req.Resources = append(req.Resources, resource)
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Resources); i++ {
		described[resp.Resources[i].ResourceName] = resp.Resources[i]
	}
	return described, err
}

// resourceNames has the brokers' default last, as an empty name.
func (c *call) resourceNames(kind kmsg.ConfigResourceType) (names []string, err error) {
	if kind == kmsg.ConfigResourceTypeGroupConfig || kind == kmsg.ConfigResourceTypeClientMetrics {
		req := kmsg.NewPtrListConfigResourcesRequest()
		req.ResourceTypes = []int8{int8(kind)}
		resp, err := req.RequestWith(c.ctx, c.client)
		if err != nil {
			return nil, err
		}
		for _, r := range resp.ConfigResources {
			names = append(names, r.Name)
		}
		if err = refusal(resp.ErrorCode, nil); err == nil && kind == kmsg.ConfigResourceTypeGroupConfig {
			groups, listErr := c.admin.ListGroups(c.ctx)
			names, err = append(names, groups.Groups()...), listErr
		}
		return slices.Compact(slices.Sorted(slices.Values(names))), err
	}
	cluster, err := c.metadata()
	if err != nil {
		return nil, err
	}
	if kind == kmsg.ConfigResourceTypeTopic {
		for _, t := range cluster.Topics {
			names = append(names, *t.Topic)
		}
		return slices.Sorted(slices.Values(names)), nil
	}
	for _, b := range cluster.Brokers {
		names = append(names, strconv.Itoa(int(b.NodeID)))
	}
	return append(slices.Sorted(slices.Values(names)), ""), nil
}

func (c *call) describeConfigs(e entity, kind resourceKind) error {
	names, err := c.resourceNames(kind.resource)
	switch {
	case err != nil || e.name == nil && len(names) == 0:
		return err
	case e.name != nil && !c.has("all") && !slices.Contains(names, *e.name):
		c.printf("The %s '%s' doesn't exist and doesn't have dynamic config.\n", e.singular(), *e.name)
		return nil
	case e.name != nil:
		names = []string{*e.name}
	}
	described, err := c.describeResources(kind.resource, names)
	for i := 0; err == nil && i < len(names); i++ {
		source, resource := kind.dynamic, described[names[i]]
		switch {
		case names[i] == "":
			source = kmsg.ConfigSourceDynamicDefaultBrokerConfig
			c.printf("Default configs for %s in the cluster are:\n", e.kind)
		case c.has("all"):
			c.printf("All configs for %s %s are:\n", e.singular(), names[i])
		default:
			c.printf("Dynamic configs for %s %s are:\n", e.singular(), names[i])
		}
		c.printConfigs(resource.Configs, source)
		err = refusal(resource.ErrorCode, resource.ErrorMessage)
	}
	return err
}

func (c *call) printConfigs(entries []configEntry, source kmsg.ConfigSource) {
	slices.SortFunc(entries, func(a, b configEntry) int { return cmp.Compare(a.Name, b.Name) })
	for _, e := range entries {
		var synonyms []string
		for _, s := range e.ConfigSynonyms {
			origin := s.Source.String()
			if s.Source == kmsg.ConfigSourceGroupConfig || s.Source == kmsg.ConfigSourceClientMetricsConfig {
				origin = "DYNAMIC_" + origin
			}
			synonyms = append(synonyms, origin+":"+s.Name+"="+nullable(s.Value))
		}
		if c.has("all") || e.Source == source {
			c.printf("  %s=%s sensitive=%t synonyms={%s}\n", e.Name, nullable(e.Value), e.IsSensitive, strings.Join(synonyms, ", "))
		}
	}
}
