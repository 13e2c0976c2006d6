package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// noteRefusal reports what the source will not tell. Any other failure ends the import.
func (j *job) noteRefusal(err error, consequence string) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable {
		j.report.note("%s: %s.", consequence, code.Message)
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the source: %w", err)
	}
	return nil
}

// serves reports whether the source is new enough for a request.
func (s *source) serves(ctx context.Context, key kmsg.Key) (bool, error) {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "ottla", "import"
	resp, err := req.RequestWith(ctx, s)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(resp.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == key.Int16() }), kerr.ErrorForCode(resp.ErrorCode)
}

func (j *job) copyACLs(ctx context.Context) error {
	req := kmsg.NewPtrDescribeACLsRequest()
	req.ResourceType, req.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	req.Operation, req.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	resp, err := req.RequestWith(ctx, j.source)
	if err == nil && resp.ErrorCode != kerr.SecurityDisabled.Code {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return j.noteRefusal(err, "ACLs are not copied, since the source will not list them")
	}
	for _, resource := range resp.Resources {
		for _, entry := range resource.ACLs {
			acl := kmsg.NewCreateACLsRequestCreation()
			acl.ResourceType, acl.ResourceName, acl.ResourcePatternType = resource.ResourceType, resource.ResourceName, resource.ResourcePatternType
			acl.Principal, acl.Host, acl.Operation, acl.PermissionType = entry.Principal, entry.Host, entry.Operation, entry.PermissionType
			if err := j.seed.Metadata.AddACL(acl); err != nil {
				j.report.note("The ACL %s %s of %q on %s %q is not copied: %v.", acl.PermissionType, acl.Operation, acl.Principal, acl.ResourceType, acl.ResourceName, err)
			} else {
				j.report.ACLs++
			}
		}
	}
	if j.report.ACLs > 0 && j.Config.Security.Authorizer == nil {
		j.report.note("The ACLs count only if you serve with authorizer.class.name.")
	}
	return nil
}

func (j *job) copyQuotas(ctx context.Context) error {
	if served, err := j.source.serves(ctx, kmsg.DescribeClientQuotas); err != nil || !served {
		j.report.note("Quotas are not copied, since Kafka before 2.6 cannot list them.")
		return err
	}
	resp, err := kmsg.NewPtrDescribeClientQuotasRequest().RequestWith(ctx, j.source)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return j.noteRefusal(err, "Quotas are not copied, since the source will not list them")
	}
	for _, described := range resp.Entries {
		entry, names := kmsg.NewAlterClientQuotasRequestEntry(), []string{}
		for _, part := range described.Entity {
			entry.Entity = append(entry.Entity, kmsg.AlterClientQuotasRequestEntryEntity(part))
			if part.Name != nil {
				names = append(names, fmt.Sprintf("%s %q", part.Type, *part.Name))
			} else {
				names = append(names, "the default "+part.Type)
			}
		}
		for _, value := range described.Values {
			op := kmsg.NewAlterClientQuotasRequestEntryOp()
			op.Key, op.Value = value.Key, value.Value
			entry.Ops = append(entry.Ops, op)
		}
		if err := j.seed.Metadata.AddQuotas(entry); err != nil {
			j.report.note("The quotas of %s are not copied: %v.", some(names), err)
		} else {
			j.report.Quotas += len(entry.Ops)
		}
	}
	return nil
}

func (j *job) noteCredentials(ctx context.Context) error {
	const unknown = "SCRAM users, if there are any, are not copied"
	if served, err := j.source.serves(ctx, kmsg.DescribeUserSCRAMCredentials); err != nil || !served {
		j.report.note("%s.", unknown)
		return err
	}
	resp, err := kmsg.NewPtrDescribeUserSCRAMCredentialsRequest().RequestWith(ctx, j.source)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return j.noteRefusal(err, unknown)
	}
	var users []string
	for _, result := range resp.Results {
		users = append(users, strconv.Quote(result.User))
	}
	if slices.Sort(users); users != nil {
		j.report.note("SCRAM secrets cannot be read, so set the passwords of these users again: %s.", strings.Join(users, ", "))
	}
	return nil
}
