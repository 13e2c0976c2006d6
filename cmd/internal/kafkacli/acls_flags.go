package kafkacli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func (c *call) checkACLFlags(action string) error {
	for _, name := range []string{"allow-principal", "deny-principal", "principal"} {
		for _, principal := range c.texts(name) {
			if !strings.Contains(principal, ":") {
				return usagef("expected a string in format principalType:principalName but got %s", principal)
			}
		}
	}
	for _, pair := range c.texts("authorizer-properties") {
		if key, _, _ := strings.Cut(pair, "="); !strings.HasPrefix(key, "zookeeper.") {
			return usagef("--authorizer-properties %s is not supported: set it on the broker", key)
		}
	}
	for _, verb := range []string{"allow", "deny"} {
		if action != "list" && c.has(verb+"-host") && !c.has(verb+"-principal") {
			return usagef("--%s-host has no effect without --%[1]s-principal", verb)
		}
	}
	switch narrowing := c.among("operation", "producer", "consumer"); {
	case action == "remove" && len(narrowing) > 0 && len(c.among("allow-principal", "deny-principal")) == 0:
		return usagef("--%s needs --allow-principal or --deny-principal: without one, every ACL of the resource would be removed", narrowing[0])
	case c.has("authorizer") && !strings.HasPrefix(c.text("authorizer"), "kafka.security.auth"):
		return usagef("--authorizer %s is not supported: Ottla loads no Java classes", c.text("authorizer"))
	case c.has("producer") && !c.has("topic"):
		return usagef("With --producer you must specify a --topic")
	case c.has("idempotent") && !c.has("producer"):
		return usagef("The --idempotent option is only available if --producer is set")
	case c.has("consumer") && (!c.has("topic") || !c.has("group") || !c.has("producer") && len(c.among("cluster", "transactional-id")) > 0):
		return usagef("With --consumer you must specify a --topic and a --group and no --cluster or --transactional-id option should be specified.")
	}
	notWithRoles := []string{"operation", "deny-principal", "deny-host"}
	return cmp.Or(c.onlyWith(action, map[string][]string{"principal": {"list"}, "operation": {"add", "remove"}}),
		c.exclude("list", "producer", "consumer", "allow-host", "allow-principal", "deny-host", "deny-principal"),
		c.exclude("producer", notWithRoles...), c.exclude("consumer", notWithRoles...))
}

func (c *call) aclResources(pattern kmsg.ACLResourcePatternType) (resources []aclResource) {
	for name, kind := range map[string]kmsg.ACLResourceType{
		"topic": kmsg.ACLResourceTypeTopic, "group": kmsg.ACLResourceTypeGroup, "transactional-id": kmsg.ACLResourceTypeTransactionalId,
		"delegation-token": kmsg.ACLResourceTypeDelegationToken, "user-principal": kmsg.ACLResourceTypeUser,
	} {
		for _, value := range c.texts(name) {
			resources = append(resources, aclResource{kind, strings.TrimSpace(value), pattern})
		}
	}
	if c.has("idempotent") || c.has("cluster") && pattern == kmsg.ACLResourcePatternTypeLiteral {
		resources = append(resources, aclResource{kmsg.ACLResourceTypeCluster, "kafka-cluster", kmsg.ACLResourcePatternTypeLiteral})
	}
	return resources
}

// operationsOn names those that the flags ask for on a kind of resource.
func (c *call) operationsOn(kind kmsg.ACLResourceType) (names []string) {
	if len(c.among("producer", "consumer")) == 0 {
		if names = c.texts("operation"); names == nil {
			return []string{"All"}
		}
	}
	if c.has("producer") {
		names = map[kmsg.ACLResourceType][]string{
			kmsg.ACLResourceTypeTopic: {"Write", "Describe", "Create"}, kmsg.ACLResourceTypeTransactionalId: {"Write", "Describe"},
		}[kind]
	}
	if c.has("idempotent") && kind == kmsg.ACLResourceTypeCluster {
		names = append(names, "IdempotentWrite")
	}
	if c.has("consumer") {
		names = append(names, map[kmsg.ACLResourceType][]string{kmsg.ACLResourceTypeTopic: {"Read", "Describe"}, kmsg.ACLResourceTypeGroup: {"Read"}}[kind]...)
	}
	return names
}

func parseOperation(name string, kind kmsg.ACLResourceType) (kmsg.ACLOperation, error) {
	supported := strings.Fields(map[kmsg.ACLResourceType]string{
		kmsg.ACLResourceTypeTopic:           "READ WRITE CREATE DESCRIBE DELETE ALTER DESCRIBE_CONFIGS ALTER_CONFIGS",
		kmsg.ACLResourceTypeGroup:           "READ DESCRIBE DELETE DESCRIBE_CONFIGS ALTER_CONFIGS",
		kmsg.ACLResourceTypeCluster:         "CREATE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS IDEMPOTENT_WRITE ALTER DESCRIBE",
		kmsg.ACLResourceTypeTransactionalId: "DESCRIBE WRITE",
		kmsg.ACLResourceTypeDelegationToken: "DESCRIBE",
		kmsg.ACLResourceTypeUser:            "CREATE_TOKENS DESCRIBE_TOKENS",
	}[kind] + " ALL")
	operation, err := kmsg.ParseACLOperation(name)
	if err != nil || !slices.Contains(supported, operation.String()) {
		return 0, usagef("ResourceType %s only supports operations [%s]", kind, strings.Join(supported, ", "))
	}
	return operation, nil
}

func (c *call) aclEntries(operation kmsg.ACLOperation) (entries []aclEntry) {
	for verb, permission := range map[string]kmsg.ACLPermissionType{"allow": kmsg.ACLPermissionTypeAllow, "deny": kmsg.ACLPermissionTypeDeny} {
		hosts := c.texts(verb + "-host")
		if hosts == nil {
			hosts = []string{"*"}
		}
		for _, principal := range c.texts(verb + "-principal") {
			for _, host := range hosts {
				entries = append(entries, aclEntry{strings.TrimSpace(principal), strings.TrimSpace(host), operation, permission})
			}
		}
	}
	return entries
}

// chosenACLs has no entries for a resource if no principal is named.
func (c *call) chosenACLs(action string) (acls, error) {
	pattern, err := kmsg.ParseACLResourcePatternType(cmp.Or(c.text("resource-pattern-type"), "literal"))
	resources, chosen := c.aclResources(pattern), acls{}
	switch {
	case err != nil:
		return nil, usagef("Cannot parse argument '%s' of option resource-pattern-type", c.text("resource-pattern-type"))
	case action == "add" && pattern != kmsg.ACLResourcePatternTypeLiteral && pattern != kmsg.ACLResourcePatternTypePrefixed:
		return nil, usagef("A '--resource-pattern-type' value of '%s' is not valid when adding acls.", pattern)
	case action != "list" && len(resources) == 0:
		return nil, usagef("You must provide at least one resource: --topic <topic> or --cluster or --group <group> or --delegation-token <Delegation Token ID>")
	case action == "add" && len(c.among("allow-principal", "deny-principal")) == 0:
		return nil, usagef("You must specify one of: --allow-principal, --deny-principal when trying to add ACLs.")
	}
	for _, r := range resources {
		for _, name := range c.operationsOn(r.kind) {
			operation, err := parseOperation(strings.TrimSpace(name), r.kind)
			if err != nil {
				return nil, err
			}
			chosen.add(r, c.aclEntries(operation)...)
		}
	}
	return chosen, nil
}
