package controller

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const (
	maxSCRAMIterations = 16384
	maxSaltBytes       = 1024
)

// AlterCredentials sets or removes one SCRAM credential for each user (KIP-554).
func (c *Controller) AlterCredentials(ctx context.Context, req *kmsg.AlterUserSCRAMCredentialsRequest) *kmsg.AlterUserSCRAMCredentialsResponse {
	return administer(ctx, c, req, 0, refuseCredentials)
}

func alterCredentials(image *metadata.Image, req *kmsg.AlterUserSCRAMCredentialsRequest) ([]metadata.Record, *kmsg.AlterUserSCRAMCredentialsResponse) {
	var changes []metadata.Credential
	outcomes := map[string]error{}
	change := func(c metadata.Credential, err error) {
		switch earlier, repeated := outcomes[c.User]; {
		case earlier != nil:
		case repeated:
			outcomes[c.User] = protocol.Errorf(kerr.DuplicateResource, "A user credential cannot be altered twice in the same request")
		case c.User == "" || !utf8.ValidString(c.User):
			outcomes[c.User] = protocol.Errorf(kerr.UnacceptableCredential, "the user's name is empty, or not UTF-8")
		case c.Mechanism != protocol.SCRAMSHA256 && c.Mechanism != protocol.SCRAMSHA512:
			outcomes[c.User] = protocol.Errorf(kerr.UnsupportedSaslMechanism, "%d is no SCRAM mechanism", c.Mechanism)
		default:
			outcomes[c.User], changes = err, append(changes, c)
		}
	}
	for _, deletion := range req.Deletions {
		c := metadata.Credential{User: deletion.Name, Mechanism: protocol.SCRAM(deletion.Mechanism)}
		if _, exists := image.Credential(c.User, c.Mechanism); exists {
			change(c, nil)
		} else {
			change(c, protocol.Errorf(kerr.ResourceNotFound, "Attempt to delete a user credential that does not exist"))
		}
	}
	total := image.CredentialCount()
	for _, upsertion := range req.Upsertions {
		if _, exists := image.Credential(upsertion.Name, protocol.SCRAM(upsertion.Mechanism)); !exists {
			total++
		}
		change(newCredential(upsertion))
	}
	if err := checkRoom("SCRAM credentials", len(changes), total); err != nil {
		return nil, refuseCredentials(req, err)
	}
	resp := answerCredentials(req, func(user string) error { return outcomes[user] })
	if changes = slices.DeleteFunc(changes, func(c metadata.Credential) bool { return outcomes[c.User] != nil }); len(changes) == 0 {
		return nil, resp
	}
	return []metadata.Record{{SetCredentials: changes}}, resp
}

func newCredential(u kmsg.AlterUserSCRAMCredentialsRequestUpsertion) (metadata.Credential, error) {
	c := metadata.Credential{User: u.Name, Mechanism: protocol.SCRAM(u.Mechanism), Iterations: u.Iterations, Salt: slices.Clone(u.Salt)}
	switch {
	case c.Iterations < protocol.MinSCRAMIterations:
		return c, protocol.Errorf(kerr.UnacceptableCredential, "Too few iterations")
	case c.Iterations > maxSCRAMIterations:
		return c, protocol.Errorf(kerr.UnacceptableCredential, "Too many iterations")
	case len(u.SaltedPassword) == 0 || len(u.Salt) > maxSaltBytes:
		return c, protocol.Errorf(kerr.UnacceptableCredential, "the salted password is empty, or the salt has more than %d bytes", maxSaltBytes)
	}
	c.StoredKey, c.ServerKey = c.Mechanism.Keys(u.SaltedPassword)
	return c, nil
}

func refuseCredentials(req *kmsg.AlterUserSCRAMCredentialsRequest, err error) *kmsg.AlterUserSCRAMCredentialsResponse {
	return answerCredentials(req, func(string) error { return err })
}

func answerCredentials(req *kmsg.AlterUserSCRAMCredentialsRequest, outcome func(user string) error) *kmsg.AlterUserSCRAMCredentialsResponse {
	var users []string
	for _, deletion := range req.Deletions {
		users = append(users, deletion.Name)
	}
	for _, upsertion := range req.Upsertions {
		users = append(users, upsertion.Name)
	}
	slices.Sort(users)
	resp := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, user := range slices.Compact(users) {
		result, err := kmsg.NewAlterUserSCRAMCredentialsResponseResult(), outcome(user)
		result.User, result.ErrorCode, result.ErrorMessage = user, protocol.Code(err), protocol.Message(err)
		resp.Results = append(resp.Results, result)
	}
	return resp
}
