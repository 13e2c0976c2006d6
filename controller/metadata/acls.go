package metadata

import (
	"fmt"
	"iter"
	"strings"

	"github.com/tidwall/btree"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// An ACL allows or denies a principal an operation on resources. Its codes are
// Kafka's, and are stored as numbers.
type ACL struct {
	ResourceType int8   `json:"resourceType"`
	PatternType  int8   `json:"patternType"`
	Name         string `json:"name"`
	Principal    string `json:"principal"`
	Host         string `json:"host"`
	Operation    int8   `json:"operation"`
	Permission   int8   `json:"permission"`
}

// ACLs are ordered by resource and then principal, so that a decision reads only
// those that bear on it.
type ACLs struct {
	// Version is that of an image with the same ACLs, which tells a cache of decisions when it is stale.
	Version uint64
	Count   int

	byResource btree.Map[string, *ResourceACLs] // none is empty
}

// ResourceACLs are those of one name or prefix.
type ResourceACLs struct{ byPrincipal btree.Map[string, ACL] }

const literal, prefixed = int8(kmsg.ACLResourcePatternTypeLiteral), int8(kmsg.ACLResourcePatternTypePrefixed)

func resourceKey(resourceType, patternType int8, name string) string {
	return string([]byte{byte(resourceType), byte(patternType)}) + name
}

// principalKey starts with the length, so that none is a prefix of another.
func principalKey(principal string) string {
	return string([]byte{byte(len(principal) >> 8), byte(len(principal))}) + principal
}

func (a ACL) keys() (resource, entry string) {
	return resourceKey(a.ResourceType, a.PatternType, a.Name), fmt.Sprintf("%s%c%c%s", principalKey(a.Principal), a.Operation, a.Permission, a.Host)
}

func (d *draft) changeACLs(acls []ACL, add bool) {
	s := &d.ACLs
	s.Version = d.Version
	for _, acl := range acls {
		resource, entry := acl.keys()
		var next ResourceACLs
		if current, ok := s.byResource.Get(resource); ok {
			next = *current // see Image.draft
			next.byPrincipal = *next.byPrincipal.Copy()
		}
		if s.Count -= next.byPrincipal.Len(); add {
			next.byPrincipal.Set(entry, acl)
		} else {
			next.byPrincipal.Delete(entry)
		}
		if s.Count += next.byPrincipal.Len(); next.byPrincipal.Len() == 0 {
			s.byResource.Delete(resource)
		} else {
			s.byResource.Set(resource, &next)
		}
	}
}

// Has reports whether that very ACL is set.
func (s *ACLs) Has(acl ACL) (found bool) {
	resource, entry := acl.keys()
	if entries, ok := s.byResource.Get(resource); ok {
		_, found = entries.byPrincipal.Get(entry)
	}
	return found
}

// All yields every ACL, with those of one name or prefix together.
func (s *ACLs) All() iter.Seq[ACL] {
	return func(yield func(ACL) bool) {
		s.byResource.Scan(func(_ string, r *ResourceACLs) bool { return r.from("", yield) })
	}
}

// Of yields those of one principal.
func (r *ResourceACLs) Of(principal string) iter.Seq[ACL] {
	return func(yield func(ACL) bool) { r.from(principalKey(principal), yield) }
}

func (r *ResourceACLs) from(prefix string, yield func(ACL) bool) (more bool) {
	more = true
	r.byPrincipal.Ascend(prefix, func(key string, acl ACL) bool {
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		more = yield(acl)
		return more
	})
	return more
}

// Covering returns those of the name itself, of the wildcard, and of each prefix of the name.
func (s *ACLs) Covering(resourceType kmsg.ACLResourceType, name string) (found []*ResourceACLs) {
	if r, ok := s.byResource.Get(resourceKey(int8(resourceType), literal, name)); ok {
		found = append(found, r)
	}
	if r, ok := s.byResource.Get(resourceKey(int8(resourceType), literal, protocol.Wildcard)); ok && name != protocol.Wildcard {
		found = append(found, r)
	}
	// The nearest key below is a prefix, or shares more with the name than any prefix that is left.
	for rest := resourceKey(int8(resourceType), prefixed, name); len(rest) > len(resourceKey(0, 0, "")); {
		shared := 0
		s.byResource.Descend(rest, func(key string, r *ResourceACLs) bool {
			for shared < min(len(key), len(rest)) && key[shared] == rest[shared] {
				shared++
			}
			if shared == len(key) {
				found, shared = append(found, r), shared-1
			}
			return false
		})
		rest = rest[:shared]
	}
	return found
}

// Matching yields the ACLs that a filter chooses.
func (s *ACLs) Matching(f protocol.ACLFilter) iter.Seq[ACL] {
	return func(yield func(ACL) bool) {
		prefix := ""
		if f.Principal != nil {
			prefix = principalKey(*f.Principal)
		}
		for r := range s.candidates(f) {
			if !r.from(prefix, func(acl ACL) bool { return !acl.matches(f) || yield(acl) }) {
				return
			}
		}
	}
}

func (s *ACLs) candidates(f protocol.ACLFilter) iter.Seq[*ResourceACLs] {
	return func(yield func(*ResourceACLs) bool) {
		if f.ResourceName == nil || f.ResourceType == kmsg.ACLResourceTypeAny {
			s.byResource.Scan(func(_ string, r *ResourceACLs) bool { return yield(r) })
			return
		}
		for _, r := range s.Covering(f.ResourceType, *f.ResourceName) {
			if !yield(r) {
				return
			}
		}
	}
}

func (a ACL) matches(f protocol.ACLFilter) bool {
	const anyCode = 1 // of all four kinds
	code := func(wanted, own int8) bool { return wanted == anyCode || wanted == own }
	text := func(wanted *string, own string) bool { return wanted == nil || *wanted == own }
	if !code(int8(f.ResourceType), a.ResourceType) || !code(int8(f.Operation), a.Operation) || !code(int8(f.PermissionType), a.Permission) ||
		!text(f.Principal, a.Principal) || !text(f.Host, a.Host) {
		return false
	}
	if f.ResourcePatternType != kmsg.ACLResourcePatternTypeMatch {
		return code(int8(f.ResourcePatternType), a.PatternType) && text(f.ResourceName, a.Name)
	}
	return text(f.ResourceName, a.Name) || a.PatternType == literal && a.Name == protocol.Wildcard ||
		a.PatternType == prefixed && strings.HasPrefix(*f.ResourceName, a.Name)
}
