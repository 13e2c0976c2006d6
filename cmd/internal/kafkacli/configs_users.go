package kafkacli

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
)

const leastIterations = 4096

func quotaEntityType(kind string) string {
	return map[string]string{"users": "user", "clients": "client-id", "ips": "ip"}[kind]
}

// scramMechanisms are in the order of their codes, from 1.
func scramMechanisms() []string { return []string{config.SCRAMSHA256, config.SCRAMSHA512} }

func scramCode(key string) int8 { return int8(slices.Index(scramMechanisms(), key) + 1) }

func (c *call) alterQuotasOrUser(entities []entity, added properties, deleted []string) error {
	keys := append(sortedKeys(added), deleted...)
	switch quotas := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return scramCode(key) != 0 }); {
	case len(quotas) == len(keys):
		return c.alterQuotas(entities, added, deleted)
	case len(entities) > 1 || entities[0].kind != "users" || *entities[0].name == "":
		return rejectf("SCRAM credentials can be altered only for one user, by name")
	case len(quotas) > 0:
		return rejectf("Cannot alter both quota and SCRAM credential configs simultaneously for 'users' using --bootstrap-server.")
	}
	return c.alterUser(*entities[0].name, added, deleted)
}

func (c *call) alterUser(user string, added properties, deleted []string) error {
	requests := []*kmsg.AlterUserSCRAMCredentialsRequest{kmsg.NewPtrAlterUserSCRAMCredentialsRequest()}
	// A broker takes one change of a user in a request, and ZooKeeper took any number.
	next := func() *kmsg.AlterUserSCRAMCredentialsRequest {
		if last := requests[len(requests)-1]; c.has("zookeeper") && len(last.Deletions)+len(last.Upsertions) > 0 {
			requests = append(requests, kmsg.NewPtrAlterUserSCRAMCredentialsRequest())
		}
		return requests[len(requests)-1]
	}
	for _, mechanism := range deleted {
		req := next()
		deletion := kmsg.NewAlterUserSCRAMCredentialsRequestDeletion()
		deletion.Name, deletion.Mechanism = user, scramCode(mechanism)
		req.Deletions = append(req.Deletions, deletion)
	}
	for _, mechanism := range sortedKeys(added) {
		credential, err := parseCredential(user, mechanism, added[mechanism])
		if err != nil {
			return err
		}
		req := next()
		req.Upsertions = append(req.Upsertions, credential)
	}
	err := c.connectForUsers()
	for i := 0; err == nil && i < len(requests); i++ {
		var resp *kmsg.AlterUserSCRAMCredentialsResponse
		if resp, err = requests[i].RequestWith(c.ctx, c.client); err == nil && len(resp.Results) > 0 {
			err = refusal(resp.Results[0].ErrorCode, resp.Results[0].ErrorMessage)
		}
	}
	return err
}

// connectForUsers does not wait for a script that uses ZooKeeper, since that may start the broker only afterwards.
func (c *call) connectForUsers() error {
	if !c.has("zookeeper") {
		return c.connect()
	}
	p, err := c.properties("command-config", "")
	if err != nil {
		return err
	}
	if err := c.open(p); err != nil {
		return err
	}
	if err = c.client.Ping(c.ctx); err != nil && !isFinal(err) {
		return rejectf("The user was not stored, as no broker answers at %s: %v\n"+
			"Ottla keeps SCRAM users itself: run this once the broker has started, or name the user in ottla.sasl.users.", c.bootstrap(p), err)
	}
	return err
}

func parseCredential(user, mechanism, text string) (u kmsg.AlterUserSCRAMCredentialsRequestUpsertion, err error) {
	found := regexp.MustCompile(`^(?:iterations=(-?\d{1,7}),)?password=(.+)$`).FindStringSubmatch(text)
	if found == nil {
		return u, rejectf("Invalid credential property %s; write %[1]s=[password=PASSWORD] or %[1]s=[iterations=N,password=PASSWORD]", mechanism)
	}
	iterations := leastIterations
	if found[1] != "" && found[1] != "-1" {
		iterations, _ = strconv.Atoi(found[1])
	}
	if iterations < leastIterations {
		return u, rejectf("Iterations %d is less than the minimum %d required for %s", iterations, leastIterations, mechanism)
	}
	hash := sha256.New
	if mechanism == config.SCRAMSHA512 {
		hash = sha512.New
	}
	u.Name, u.Mechanism, u.Iterations, u.Salt = user, scramCode(mechanism), int32(iterations), []byte(rand.Text())
	u.SaltedPassword, err = pbkdf2.Key(hash, found[2], u.Salt, iterations, hash().Size())
	return u, err
}

func (c *call) quotas(entities []entity) ([]kmsg.DescribeClientQuotasResponseEntry, error) {
	req := kmsg.NewPtrDescribeClientQuotasRequest()
	req.Strict = true
	for _, e := range entities {
		component := kmsg.NewDescribeClientQuotasRequestComponent()
		component.EntityType, component.MatchType, component.Match = quotaEntityType(e.kind), kmsg.QuotasMatchTypeExact, e.name
		if e.name == nil {
			component.MatchType = kmsg.QuotasMatchTypeAny
		} else if *e.name == "" {
			component.MatchType, component.Match = kmsg.QuotasMatchTypeDefault, nil
		}
		req.Components = append(req.Components, component)
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil {
		return nil, err
	}
	return resp.Entries, refusal(resp.ErrorCode, resp.ErrorMessage)
}

func (c *call) alterQuotas(entities []entity, added properties, deleted []string) error {
	entry, req := kmsg.NewAlterClientQuotasRequestEntry(), kmsg.NewPtrAlterClientQuotasRequest()
	for _, e := range entities {
		part := kmsg.NewAlterClientQuotasRequestEntryEntity()
		part.Type = quotaEntityType(e.kind)
		if *e.name != "" {
			part.Name = e.name
		}
		entry.Entity = append(entry.Entity, part)
	}
	for _, key := range sortedKeys(added) {
		value, err := strconv.ParseFloat(added[key], 64)
		if err != nil {
			return rejectf("Cannot parse quota configuration value for %s: %s", key, withoutSecrets([]string{added[key]}))
		}
		op := kmsg.NewAlterClientQuotasRequestEntryOp()
		op.Key, op.Value = key, value
		entry.Ops = append(entry.Ops, op)
	}
	if err := c.connect(); err != nil {
		return err
	}
	present, err := c.quotas(entities)
	if err != nil {
		return err
	}
	var absent []string
	for _, key := range deleted {
		if len(present) == 0 || !slices.ContainsFunc(present[0].Values, func(v kmsg.DescribeClientQuotasResponseEntryValue) bool { return v.Key == key }) {
			absent = append(absent, key)
		}
		op := kmsg.NewAlterClientQuotasRequestEntryOp()
		op.Key, op.Remove = key, true
		entry.Ops = append(entry.Ops, op)
	}
	if len(absent) > 0 {
		return rejectf("Invalid config(s): %s", strings.Join(absent, ","))
	}
	req.Entries = append(req.Entries, entry)
	resp, err := req.RequestWith(c.ctx, c.client)
	if err == nil && len(resp.Entries) > 0 {
		err = refusal(resp.Entries[0].ErrorCode, resp.Entries[0].ErrorMessage)
	}
	return err
}

func (c *call) describeQuotasAndUsers(entities []entity) error {
	entries, err := c.quotas(entities)
	if err != nil {
		return err
	}
	var lines []string
	for _, entry := range entries {
		var whom, values []string
		slices.SortFunc(entry.Entity, func(a, b kmsg.DescribeClientQuotasResponseEntryEntity) int { return cmp.Compare(b.Type, a.Type) }) // the user first
		for _, part := range entry.Entity {
			if kind := strings.Replace(part.Type, "user", "user-principal", 1); part.Name == nil || *part.Name == "" {
				whom = append(whom, "the default "+kind)
			} else {
				whom = append(whom, kind+" '"+*part.Name+"'")
			}
		}
		inHashOrder(entry.Values, func(v kmsg.DescribeClientQuotasResponseEntryValue) string { return v.Key })
		for _, v := range entry.Values {
			values = append(values, v.Key+"="+javaFloat(v.Value, 64))
		}
		lines = append(lines, fmt.Sprintf("Quota configs for %s are %s\n", strings.Join(whom, ", "), strings.Join(values, ", ")))
	}
	slices.Sort(lines)
	c.printf("%s", strings.Join(lines, ""))
	if first := entities[0]; len(entities) == 1 && first.kind == "users" && (first.name == nil || *first.name != "") {
		return c.describeUsers(first.name)
	}
	return nil
}

func (c *call) describeUsers(name *string) error {
	req := kmsg.NewPtrDescribeUserSCRAMCredentialsRequest()
	if name != nil {
		user := kmsg.NewDescribeUserSCRAMCredentialsRequestUser()
		user.Name = *name
		req.Users = append(req.Users, user)
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil {
		return err
	}
	for _, user := range resp.Results {
		var credentials []string
		for _, info := range user.CredentialInfos {
			mechanism := cmp.Or(map[int8]string{1: config.SCRAMSHA256, 2: config.SCRAMSHA512}[info.Mechanism], "UNKNOWN")
			credentials = append(credentials, fmt.Sprintf("%s=iterations=%d", mechanism, info.Iterations))
		}
		if err := refusal(user.ErrorCode, user.ErrorMessage); err == nil {
			c.printf("SCRAM credential configs for user-principal '%s' are %s\n", user.User, strings.Join(credentials, ", "))
		} else if !errors.Is(err, kerr.ResourceNotFound) {
			c.printf("Error retrieving SCRAM credential configs for user-principal '%s': ExecutionException: %v\n", user.User, err)
		}
	}
	return refusal(resp.ErrorCode, resp.ErrorMessage)
}
