package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/protocol"
)

type aclFilter = kmsg.DeleteACLsRequestFilter

func (a acl) filter() aclFilter {
	return aclFilter{
		ResourceType: a.ResourceType, ResourceName: &a.ResourceName, ResourcePatternType: a.ResourcePatternType,
		Principal: &a.Principal, Host: &a.Host, Operation: a.Operation, PermissionType: a.PermissionType,
	}
}

func allOf(principal string) aclFilter {
	return aclFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny, Principal: &principal,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
}

func createACLs(version int16, acls ...acl) kmsg.Request {
	req := kmsg.NewPtrCreateACLsRequest()
	req.Version = version
	for _, a := range acls {
		req.Creations = append(req.Creations, kmsg.CreateACLsRequestCreation(a))
	}
	return req
}

func describeACLs(version int16, f aclFilter) kmsg.Request {
	req := kmsg.NewPtrDescribeACLsRequest()
	req.Version, req.ResourceType, req.ResourceName, req.ResourcePatternType = version, f.ResourceType, f.ResourceName, f.ResourcePatternType
	req.Principal, req.Host, req.Operation, req.PermissionType = f.Principal, f.Host, f.Operation, f.PermissionType
	return req
}

func deleteACLs(version int16, filters ...aclFilter) kmsg.Request {
	req := kmsg.NewPtrDeleteACLsRequest()
	req.Version, req.Filters = version, filters
	return req
}

// with returns a changed copy.
func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func aclScenarios() []Scenario {
	return []Scenario{
		securedScenario("acls/every-version", func(s securedScript) {
			read := allow(mayRead, onTopic, s.Topic("t")).to(s.principal("u"))
			for version := range logVersions(1, 3) {
				s.Do(createACLs(version, read, read, read.denied(), read.prefixed()))
				s.awaitACLs(true, read, read.denied(), read.prefixed())
				s.Do(createACLs(version, read))
				s.Do(describeACLs(version, allOf(read.Principal)))
				s.Do(deleteACLs(version, read.filter(), allOf(read.Principal), allOf(s.principal("nobody"))))
				s.awaitACLs(false, read, read.denied(), read.prefixed())
				s.Do(describeACLs(version, allOf(read.Principal)))
			}
			s.Do(createACLs(3))
			s.Do(deleteACLs(3))
		}),
		securedScenario("acls/zookeeper-era-version", func(s securedScript) {
			read := allow(mayRead, onTopic, s.Topic("t")).to(s.principal("u"))
			s.grant(read.prefixed())
			s.Do(createACLs(0, read))
			s.Do(describeACLs(0, allOf(read.Principal)))
			s.Do(deleteACLs(0, allOf(read.Principal)))
			s.Do(describeACLs(1, allOf(read.Principal)))
		}),
		securedScenario("acls/invalid-ones", invalidACLs),
		securedScenario("acls/any-and-match-in-a-new-one", filterCodesInACLs),
		securedScenario("acls/unknown-codes", unknownACLCodes),
		securedScenario("acls/filters", aclFilters),
		{Name: "acls/without-an-authorizer", ClusterWide: true, Run: withoutAnAuthorizer},
	}
}

func invalidACLs(s securedScript) {
	good := allow(mayRead, onTopic, s.Topic("t")).to(s.principal("u"))
	try := func(what string, a acl) {
		s.Note("%s", what)
		s.Do(createACLs(3, a, good))
	}
	try("no name", with(good, func(a *acl) { a.ResourceName = "" }))
	try("another cluster", with(good, func(a *acl) { a.ResourceType = onCluster }))
	try("a user as the resource", with(good, func(a *acl) { a.ResourceType, a.Operation = kmsg.ACLResourceTypeUser, kmsg.ACLOperationCreateTokens }))
	try("an operation that topics lack", with(good, func(a *acl) { a.Operation = kmsg.ACLOperationClusterAction }))
	for _, principal := range []string{"", "u", ":", "User:"} {
		try("the principal "+principal, good.to(principal))
	}
	for _, host := range []string{"", "a name", "192.0.2.1/24", "192.0.2.0/33", "192.0.2.0/", "a/8", "2001:db8::/32", "2001:db8::/129", "::ffff:192.0.2.0/120"} {
		try("the host "+host, good.from(host))
	}
	last := good.denied()
	s.grant(last)
	s.Do(describeACLs(3, allOf(good.Principal)))
}

func filterCodesInACLs(s securedScript) {
	good := allow(mayRead, onTopic, s.Topic("t")).to(s.principal("u"))
	for _, change := range []func(*acl){
		func(a *acl) { a.ResourceType = kmsg.ACLResourceTypeAny },
		func(a *acl) { a.ResourcePatternType = kmsg.ACLResourcePatternTypeAny },
		func(a *acl) { a.ResourcePatternType = kmsg.ACLResourcePatternTypeMatch },
		func(a *acl) { a.Operation = kmsg.ACLOperationAny },
		func(a *acl) { a.PermissionType = kmsg.ACLPermissionTypeAny },
	} {
		s.Do(createACLs(3, with(good, change), good))
	}
}

func unknownACLCodes(s securedScript) {
	good := allow(mayRead, onTopic, s.Topic("t")).to(s.principal("u"))
	for _, code := range []int8{0, 99} {
		s.Note("the code %d", code)
		for _, a := range []acl{
			with(good, func(a *acl) { a.ResourceType = kmsg.ACLResourceType(code) }),
			with(good, func(a *acl) { a.ResourcePatternType = kmsg.ACLResourcePatternType(code) }),
			with(good, func(a *acl) { a.Operation = kmsg.ACLOperation(code) }),
			with(good, func(a *acl) { a.PermissionType = kmsg.ACLPermissionType(code) }),
		} {
			s.Do(createACLs(3, a))
			s.Do(describeACLs(3, a.filter()))
			s.Do(deleteACLs(3, a.filter()))
		}
	}
}

func aclFilters(s securedScript) {
	topic, user := s.Topic("abc"), s.principal("u")
	read := allow(mayRead, onTopic, topic).to(user)
	s.grant(read, read.denied().from("192.0.2.1"), read.to(s.principal("other")), allow(mayAll, onGroup, topic).to(user),
		allow(mayWrite, onTopic, s.Prefix()+"a").prefixed().to(user), allow(mayWrite, onTopic, topic+"d").prefixed().to(user),
		allow(mayDescribe, onTopic, protocol.Wildcard).to(user))
	try := func(what string, change func(*aclFilter)) {
		s.Note("%s", what)
		s.Do(describeACLs(3, with(allOf(user), change)))
	}
	for pattern := kmsg.ACLResourcePatternTypeAny; pattern <= kmsg.ACLResourcePatternTypePrefixed; pattern++ {
		try(pattern.String(), func(f *aclFilter) { f.ResourcePatternType = pattern })
		for _, name := range []string{topic, s.Prefix() + "a", protocol.Wildcard, ""} {
			try(pattern.String()+" of "+name, func(f *aclFilter) { f.ResourcePatternType, f.ResourceName = pattern, &name })
		}
	}
	try("groups", func(f *aclFilter) { f.ResourceType = onGroup })
	try("reading", func(f *aclFilter) { f.Operation = mayRead })
	try("all", func(f *aclFilter) { f.Operation = mayAll })
	try("denials", func(f *aclFilter) { f.PermissionType = kmsg.ACLPermissionTypeDeny })
	try("a host", func(f *aclFilter) { f.Host = new("192.0.2.1") })
	try("the wildcard host", func(f *aclFilter) { f.Host = new(protocol.Wildcard) })
	try("any principal", func(f *aclFilter) { f.Principal, f.ResourceName = nil, &topic })
	s.Do(deleteACLs(3, with(allOf(user), func(f *aclFilter) {
		f.ResourceType, f.ResourcePatternType, f.ResourceName = onTopic, kmsg.ACLResourcePatternTypeMatch, &topic
	})))
	s.awaitACLs(false, read)
	s.Do(describeACLs(3, allOf(user)))
}

func withoutAnAuthorizer(s *session.Session) {
	read := allow(mayRead, onTopic, s.Topic("t")).to("User:" + s.Prefix())
	s.Do(createACLs(3, read, read.denied()))
	s.Do(describeACLs(3, read.filter()))
	s.Do(deleteACLs(3, read.filter(), read.denied().filter()))
}
