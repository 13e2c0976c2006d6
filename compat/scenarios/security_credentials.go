package scenarios

import (
	"crypto/pbkdf2"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol"
)

type (
	upsertion = kmsg.AlterUserSCRAMCredentialsRequestUpsertion
	deletion  = kmsg.AlterUserSCRAMCredentialsRequestDeletion
)

func (s securedScript) credential(user string, variant protocol.SCRAM, iterations int32, password string) upsertion {
	salted, err := pbkdf2.Key(variant.Hash, password, []byte("salt"), int(iterations), variant.Hash().Size())
	s.Check(err)
	return upsertion{Name: user, Mechanism: int8(variant), Iterations: iterations, Salt: []byte("salt"), SaltedPassword: salted}
}

func describeCredentials(users ...string) kmsg.Request {
	req := kmsg.NewPtrDescribeUserSCRAMCredentialsRequest()
	for _, user := range users {
		asked := kmsg.NewDescribeUserSCRAMCredentialsRequestUser()
		asked.Name = user
		req.Users = append(req.Users, asked)
	}
	return req
}

// alterCredentials returns once the broker goes by the change, which it does in order.
func (s securedScript) alterCredentials(deletions []deletion, upsertions ...upsertion) {
	req := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
	req.Deletions, req.Upsertions = deletions, upsertions
	s.Do(req)
	s.awaitMetadata()
}

func credentialScenarios() []Scenario {
	return []Scenario{
		securedScenario("scram-credentials/set-change-and-delete", func(s securedScript) {
			user := s.Prefix() + "a=b,c"
			s.alterCredentials(nil, s.credential(user, protocol.SCRAMSHA256, 4096, "one"))
			s.sasl().logIn(2, config.SCRAMSHA512, user, "one")
			s.alterCredentials(nil, s.credential(user, protocol.SCRAMSHA512, 4097, "two"))
			s.Do(describeCredentials(user))
			s.Do(describeCredentials())
			c := s.sasl().logIn(2, config.SCRAMSHA256, user, "one")
			s.alterCredentials(nil, s.credential(user, protocol.SCRAMSHA256, 4096, "three"))
			s.sasl().logIn(2, config.SCRAMSHA256, user, "one")
			s.sasl().logIn(2, config.SCRAMSHA256, user, "three")
			s.alterCredentials([]deletion{{Name: user, Mechanism: 1}})
			s.sasl().logIn(2, config.SCRAMSHA256, user, "three")
			s.sasl().logIn(2, config.SCRAMSHA512, user, "two")
			s.alterCredentials([]deletion{{Name: user, Mechanism: 2}})
			s.Do(describeCredentials(user))
			c.noteState()
		}),
		securedScenario("scram-credentials/invalid-ones", func(s securedScript) {
			good := s.credential(s.Prefix()+"good", protocol.SCRAMSHA256, 4096, "p")
			named := func(name string, change func(*upsertion)) upsertion {
				return with(with(good, change), func(u *upsertion) { u.Name = s.Prefix() + name })
			}
			s.alterCredentials(nil, good, with(good, func(u *upsertion) { u.Name = "" }),
				named("few", func(u *upsertion) { u.Iterations = 4095 }), named("many", func(u *upsertion) { u.Iterations = 16385 }),
				named("most", func(u *upsertion) { u.Iterations = 16384 }), named("default", func(u *upsertion) { u.Iterations = -1 }),
				named("unknown", func(u *upsertion) { u.Mechanism = 0 }), named("future", func(u *upsertion) { u.Mechanism = 3 }),
				named("saltless", func(u *upsertion) { u.Salt = nil }))
			s.alterCredentials([]deletion{{Name: s.Prefix() + "missing", Mechanism: 1}, {Mechanism: 1}, {Name: s.Prefix() + "most"}, {Name: s.Prefix() + "saltless", Mechanism: 2}})
			s.Note("a user twice")
			s.alterCredentials(nil, good, with(good, func(u *upsertion) { u.Mechanism = 2 }))
			s.alterCredentials([]deletion{{Name: good.Name, Mechanism: 1}}, good)
			s.alterCredentials(nil)
			s.Do(describeCredentials(good.Name, s.Prefix()+"few", s.Prefix()+"most", s.Prefix()+"most", ""))
		}),
	}
}
