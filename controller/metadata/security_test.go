package metadata

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
)

func asSet(acls func(func(ACL) bool)) map[ACL]bool {
	set := map[ACL]bool{}
	for acl := range acls {
		set[acl] = true
	}
	return set
}

func TestTheIndexFindsWhatAScanOfAllACLsDoes(t *testing.T) {
	name, principal := rapid.StringMatching(`[ab]{1,4}|\*`), rapid.SampledFrom([]string{"User:a", "User:ab", "User:*"})
	anACL := rapid.Custom(func(t *rapid.T) ACL {
		return ACL{
			rapid.Int8Range(2, 3).Draw(t, "type"), rapid.Int8Range(literal, prefixed).Draw(t, "pattern"), name.Draw(t, "name"),
			principal.Draw(t, "principal"), "*", rapid.Int8Range(3, 4).Draw(t, "operation"), 3,
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		added := rapid.SliceOfN(anACL, 1, 40).Draw(t, "added")
		removed := append(rapid.SliceOfN(rapid.SampledFrom(added), 0, 10).Draw(t, "removed"), anACL.Draw(t, "perhaps absent"))
		before, _ := new(Image).Apply(Entry{Records: []Record{{AddACLs: added}}})
		image, _ := before.Apply(Entry{Base: 1, Records: []Record{{RemoveACLs: removed}}})
		model := asSet(slices.Values(added))
		if !maps.Equal(asSet(before.ACLs.All()), model) {
			t.Fatal("a later entry changed an image")
		}
		maps.DeleteFunc(model, func(acl ACL, _ bool) bool { return slices.Contains(removed, acl) })
		if image.ACLs.Count != len(model) || image.ACLs.Version == before.ACLs.Version {
			t.Fatalf("%d ACLs at version %d, want %d at a new one", image.ACLs.Count, image.ACLs.Version, len(model))
		}
		asked, who := name.Draw(t, "asked"), principal.Draw(t, "who")
		maps.DeleteFunc(model, func(acl ACL, _ bool) bool {
			covers := acl.Name == asked || acl.PatternType == literal && acl.Name == "*" || acl.PatternType == prefixed && strings.HasPrefix(asked, acl.Name)
			return !covers || acl.ResourceType != int8(kmsg.ACLResourceTypeTopic) || acl.Principal != who
		})
		got := slices.Collect(image.ACLs.Matching(protocol.ACLFilter{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourcePatternType: kmsg.ACLResourcePatternTypeMatch, ResourceName: &asked,
			Principal: &who, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
		}))
		if diff := cmp.Diff(model, asSet(slices.Values(got))); diff != "" || len(got) != len(model) {
			t.Fatalf("%d found:\n%s", len(got), diff)
		}
	})
}

func TestACLsCredentialsAndQuotasOutliveASnapshot(t *testing.T) {
	acl, entity := ACL{2, prefixed, "orders-", "User:ann", "10.0.0.0/8", 3, 3}, QuotaEntity{User: new(""), ClientID: new("app")}
	credential := Credential{"ann", protocol.SCRAMSHA512, 4096, []byte{1}, []byte{2}, []byte{3}}
	entry, err := DecodeEntry(Entry{Records: []Record{
		{AddACLs: []ACL{acl}},
		{SetCredentials: []Credential{credential, {User: "bob", Mechanism: protocol.SCRAMSHA256, Iterations: 4096}}},
		{SetCredentials: []Credential{{User: "bob", Mechanism: protocol.SCRAMSHA256}}},
		{SetQuotas: []Quotas{{entity, map[string]float64{RequestPercentage: 0.1}}, {QuotaEntity{ClientID: new("app")}, nil}}},
	}}.Encode())
	if err != nil {
		t.Fatal(err)
	}
	image, err := new(Image).Apply(entry)
	if err != nil {
		t.Fatal(err)
	}
	restored, err := Restore(image.Snapshot())
	if err != nil {
		t.Fatal(err)
	}
	if !restored.ACLs.Has(acl) || !cmp.Equal(restored.Credentials(), []Credential{credential}) ||
		restored.QuotaCount() != 1 || restored.Quotas(entity)[RequestPercentage] != 0.1 || !bytes.Equal(restored.Snapshot(), image.Snapshot()) {
		t.Errorf("restored %s", restored.Snapshot())
	}
}
