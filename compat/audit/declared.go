package audit

import "slices"

// FranzTests is the name of the one check that all of them count as.
const FranzTests = "franz-go's tests"

// declared returns the diagnoses that a scenario, script or client's check causes on purpose.
func declared(check string) (kinds []string) {
	for kind, checks := range map[string][]string{
		"failed-login": {
			"every-api/before-a-login", "sasl/a-scheme-other-than-bearer", "sasl/another-request-during-a-login", "sasl/odd-messages",
			"sasl/out-of-order", "sasl/re-authentication", "sasl/tokens", "sasl/wrong-secrets", "scram-credentials/set-change-and-delete",
			"configs/scram-users", "wrong-secret", FranzTests,
		},
		"oversized-record": {"broker-configs/producers-see-the-change", "incremental-alter-configs/producers-see-the-change", "produce/size-limits", FranzTests},
		// One member stays, while another joins and leaves for each version.
		"rebalancing-group": {"migration/classic-members-at-every-version"},
		"refused-acl": {
			"every-api/the-operation-that-it-needs", "every-api/the-resources-that-it-needs", "every-api/what-is-missing-looks-the-same",
			"every-api/without-rights", "rights/a-change-reaches-an-open-connection", "rights/a-topic-given-twice",
			"rights/altering-share-offsets-of-a-hidden-topic", "rights/authorized-operations", "rights/auto-creation", "rights/broker-configs",
			"rights/consumer-groups", "rights/empty-ids", "rights/fetch-sessions", "rights/followers", "rights/idempotent-producers",
			"rights/internal-and-invalid-topics", "rights/listings-and-ids-leak-nothing", "rights/odd-produce-requests",
			"rights/other-kinds-of-config", "rights/pages-pass-over-hidden-topics", "rights/patterns-hosts-and-denials",
			"rights/share-consumers", "rights/share-groups", "rights/share-offsets", "rights/some-of-a-requests-groups-and-transactions",
			"rights/some-of-a-requests-topics", "rights/transactional-producers", "sasl/every-mechanism-and-version",
			"scram-credentials/set-change-and-delete", "tls/client-certificates", "acls/in-force",
		},
		"too-many-replicas": {"create-topics/bad-counts", "topics/errors"},
	} {
		if slices.Contains(checks, check) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
