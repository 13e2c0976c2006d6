package api

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// describeCredentials serves DescribeUserScramCredentials v0 (KIP-554). No users mean all.
func (h *Handler) describeCredentials(req *kmsg.DescribeUserSCRAMCredentialsRequest) *kmsg.DescribeUserSCRAMCredentialsResponse {
	resp, image, mentions := kmsg.NewPtrDescribeUserSCRAMCredentialsResponse(), h.controller.Image(), map[string]int{}
	for _, user := range req.Users {
		mentions[user.Name]++
	}
	if len(req.Users) == 0 {
		for _, c := range image.Credentials() {
			mentions[c.User] = 1
		}
	}
	for _, user := range slices.Sorted(maps.Keys(mentions)) {
		result := kmsg.NewDescribeUserSCRAMCredentialsResponseResult()
		for _, mechanism := range [...]protocol.SCRAM{protocol.SCRAMSHA256, protocol.SCRAMSHA512} {
			if c, ok := image.Credential(user, mechanism); ok && mentions[user] == 1 {
				info := kmsg.NewDescribeUserSCRAMCredentialsResponseResultCredentialInfo()
				info.Mechanism, info.Iterations = int8(mechanism), c.Iterations
				result.CredentialInfos = append(result.CredentialInfos, info)
			}
		}
		var err error
		if mentions[user] > 1 {
			err = protocol.Errorf(kerr.DuplicateResource, "the request has this user more than once; list it once")
		} else if result.CredentialInfos == nil {
			err = protocol.Errorf(kerr.ResourceNotFound, "the user has no SCRAM credential")
		}
		result.User, result.ErrorCode, result.ErrorMessage = user, protocol.Code(err), protocol.Message(err)
		resp.Results = append(resp.Results, result)
	}
	return resp
}

// refuseDescribeCredentials has a nameless result for each user, as on Kafka.
func refuseDescribeCredentials(req *kmsg.DescribeUserSCRAMCredentialsRequest, err error) *kmsg.DescribeUserSCRAMCredentialsResponse {
	resp, result := kmsg.NewPtrDescribeUserSCRAMCredentialsResponse(), kmsg.NewDescribeUserSCRAMCredentialsResponseResult()
	resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	result.ErrorCode, result.ErrorMessage = resp.ErrorCode, resp.ErrorMessage
	resp.Results = slices.Repeat([]kmsg.DescribeUserSCRAMCredentialsResponseResult{result}, len(req.Users))
	return resp
}
