package kafkacli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func aclsTool() tool {
	return tool{
		name: "acls", summary: "Add, remove or list ACLs", run: runACLs,
		example: "  ottla acls --add --allow-principal User:app --producer --topic orders",
		flags: withConnection(
			flag{"add", "add ACLs"}, flag{"remove", "remove ACLs"}, flag{"list", "list ACLs"},
			flag{"topic NAME...", "the topic %, or *"}, flag{"group ID...", "the group %, or *"}, flag{"cluster", "the cluster"},
			flag{"transactional-id ID...", "the transactional %, or *"}, flag{"delegation-token ID...", "the token %, or *"},
			flag{"user-principal PRINCIPAL...", "the % as a resource"},
			flag{"resource-pattern-type TYPE", "the % of the names: literal (default), prefixed, any or match"},
			flag{"operation NAME...", "an operation's %, such as Read (default All)"},
			flag{"allow-principal PRINCIPAL...", "a % to allow, such as User:app"}, flag{"deny-principal PRINCIPAL...", "a % to deny"},
			flag{"allow-host ADDRESS...", "the % to allow from (default *)"}, flag{"deny-host ADDRESS...", "the % to deny from (default *)"},
			flag{"principal PRINCIPAL...", "list the ACLs of this %"},
			flag{"producer", "the operations that a producer needs"}, flag{"consumer", "the operations that a consumer needs"},
			flag{"idempotent", "with --producer, IdempotentWrite too"}, flag{"force", "remove without asking"},
			flag{"authorizer-properties KEY=VALUE...", "stands for the local broker, if % is of zookeeper.connect"},
			flag{"authorizer CLASS", "the name of Kafka's own authorizer, as a %"},
			flag{"zk-tls-config-file FILE", "!there is no ZooKeeper; use --command-config"}),
		report: func(c *call, e exception) int {
			c.printf("Error while executing ACL command: %v\n%s\n", e, e.awaited())
			return 1
		},
	}
}

type aclResource struct {
	kind    kmsg.ACLResourceType
	name    string
	pattern kmsg.ACLResourcePatternType
}

func (r aclResource) String() string {
	return fmt.Sprintf("ResourcePattern(resourceType=%s, name=%s, patternType=%s)", r.kind, r.name, r.pattern)
}

type aclEntry struct {
	principal, host string
	operation       kmsg.ACLOperation
	permission      kmsg.ACLPermissionType
}

func (e aclEntry) String() string {
	return fmt.Sprintf("(principal=%s, host=%s, operation=%s, permissionType=%s)", e.principal, e.host, e.operation, e.permission)
}

type acls map[aclResource][]aclEntry

func (a acls) add(r aclResource, entries ...aclEntry) {
	all := append(a[r], entries...)
	slices.SortFunc(all, func(x, y aclEntry) int { return cmp.Compare(x.String(), y.String()) })
	a[r] = slices.Compact(all)
}

func (a acls) resources() (resources []aclResource) {
	for r := range a {
		resources = append(resources, r)
	}
	slices.SortFunc(resources, func(x, y aclResource) int { return cmp.Compare(x.String(), y.String()) })
	return resources
}

func entryLines(entries []aclEntry) string {
	var lines strings.Builder
	for _, e := range entries {
		lines.WriteString("\t" + e.String() + "\n")
	}
	return lines.String()
}

func runACLs(c *call) error {
	action, err := c.action("list", "add", "remove")
	if err = cmp.Or(err, c.checkACLFlags(action)); err != nil {
		return err
	}
	if c.has("authorizer-properties") {
		c.values["zookeeper"] = c.texts("authorizer-properties")
	}
	chosen, err := c.chosenACLs(action)
	if err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if action == "list" {
		return c.listACLs(chosen.resources())
	}
	answers := bufio.NewReader(c.in)
	for _, r := range chosen.resources() {
		if action == "add" {
			err = c.addACLs(r, chosen[r])
		} else {
			err = c.removeACLs(r, chosen[r], answers)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describeACLs takes nil for every resource.
func (c *call) describeACLs(r *aclResource, into acls) error {
	req := kmsg.NewPtrDescribeACLsRequest()
	req.ResourceType, req.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	req.Operation, req.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	if r != nil {
		req.ResourceType, req.ResourceName, req.ResourcePatternType = r.kind, &r.name, r.pattern
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil {
		return err
	}
	for _, found := range resp.Resources {
		var entries []aclEntry
		for _, e := range found.ACLs {
			entries = append(entries, aclEntry{e.Principal, e.Host, e.Operation, e.PermissionType})
		}
		into.add(aclResource{found.ResourceType, found.ResourceName, found.ResourcePatternType}, entries...)
	}
	return refusal(resp.ErrorCode, resp.ErrorMessage)
}

func (c *call) listACLs(filters []aclResource) (err error) {
	found := acls{}
	if len(filters) == 0 {
		err = c.describeACLs(nil, found)
	}
	for i := 0; err == nil && i < len(filters); i++ {
		err = c.describeACLs(&filters[i], found)
	}
	if err != nil {
		return err
	}
	list := func(principal string) {
		for _, r := range found.resources() {
			entries := slices.DeleteFunc(slices.Clone(found[r]), func(e aclEntry) bool { return principal != "" && e.principal != principal })
			if len(entries) > 0 {
				c.printf("Current ACLs for resource `%s`:\n%s\n", r, entryLines(entries))
			}
		}
	}
	if !c.has("principal") {
		list("")
	}
	for _, principal := range c.texts("principal") {
		c.printf("ACLs for principal `%s`\n", principal)
		list(strings.TrimSpace(principal))
	}
	return nil
}

func (c *call) addACLs(r aclResource, entries []aclEntry) error {
	present, req := acls{}, kmsg.NewPtrCreateACLsRequest()
	if err := c.describeACLs(&r, present); err != nil {
		return err
	}
	var added []aclEntry
	for _, e := range entries {
		if slices.Contains(present[r], e) {
			c.printf("Acl (pattern=%s, entry=%s) already exists.\n", r, e)
			continue
		}
		creation := kmsg.NewCreateACLsRequestCreation()
		creation.ResourceType, creation.ResourceName, creation.ResourcePatternType = r.kind, r.name, r.pattern
		creation.Principal, creation.Host, creation.Operation, creation.PermissionType = e.principal, e.host, e.operation, e.permission
		added, req.Creations = append(added, e), append(req.Creations, creation)
	}
	if len(added) == 0 {
		return nil
	}
	c.printf("Adding ACLs for resource `%s`: \n %s\n", r, entryLines(added))
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Results); i++ {
		err = refusal(resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage)
	}
	return err
}

func (c *call) removeACLs(r aclResource, entries []aclEntry, answers *bufio.Reader) error {
	req, question := kmsg.NewPtrDeleteACLsRequest(), "remove ACLs: \n "+entryLines(entries)+" from"
	filter := kmsg.NewDeleteACLsRequestFilter()
	filter.ResourceType, filter.ResourceName, filter.ResourcePatternType, filter.Operation, filter.PermissionType = r.kind, &r.name, r.pattern, kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	if len(entries) == 0 {
		req.Filters, question = append(req.Filters, filter), "delete all ACLs for"
	}
	for _, e := range entries {
		filter.Principal, filter.Host, filter.Operation, filter.PermissionType = &e.principal, &e.host, e.operation, e.permission
		req.Filters = append(req.Filters, filter)
	}
	if !c.has("force") {
		c.printf("Are you sure you want to %s resource filter `%s`? (y/n)\n", question, r)
		if answer, _ := answers.ReadString('\n'); answer == "" {
			return rejectf("No answer was given, so the ACLs stay; use --force in a script.")
		} else if !strings.EqualFold(strings.TrimSpace(answer), "y") {
			return nil
		}
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Results); i++ {
		err = refusal(resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage)
		for _, matched := range resp.Results[i].MatchingACLs {
			err = cmp.Or(err, refusal(matched.ErrorCode, matched.ErrorMessage))
		}
	}
	return err
}
