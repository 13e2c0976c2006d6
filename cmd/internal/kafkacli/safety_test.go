package kafkacli

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ottla/ottla/compat/secured"
)

// plainBroker returns the flags that reach a broker as a super user.
func plainBroker(t *testing.T) []string {
	twin := secured.Ottla(t.Output(), nil)
	b, err := twin.Broker(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = twin.Close() })
	return []string{"--bootstrap-server", b.Address(secured.SASLPlaintext), "--command-config", writeFile(t,
		"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=m required username=admin password=\""+secured.Password(secured.Admin)+"\";")}
}

func TestRefusals(t *testing.T) {
	connection := plainBroker(t)
	for command, want := range map[string]string{
		"consumer-groups --reset-offsets --execute --group g --topic t --from-file " + writeFile(t, "other,0,0"): "would also reset other-0",
		"configs --alter --user u --add-config SCRAM-SHA-256=[iterations=99999,password=hunter2]":                "password=[hidden]",
		"configs --alter --user u --add-config SCRAM-SHA256=[password=hunter2]":                                  "Cannot parse quota",
		"configs --alter --user u --add-config SCRAM-SHA-256=[iterations=4096, password=hunter2]":                "belongs to no option",
		"configs --alter --topic absent --add-config sasl.jaas.config=hunter2":                                   "sasl.jaas.config=[hidden]",
		"acls --remove --force --topic t --operation Read":                                                       "every ACL",
		"acls --remove --force --topic t --producer":                                                             "every ACL",
		"acls --remove --force --topic t --allow-host 192.0.2.1":                                                 "without --allow-principal",
		"acls --add --topic t --allow-principal User:a --deny-host 192.0.2.1":                                    "without --deny-principal",
		"share-groups --reset-offsets --group g --topic t --to-latest":                                           "[execute] or [dry-run]",
		"share-groups --reset-offsets --all-groups --topic t --to-latest --execute":                              "takes the option: [group]",
		"share-groups --delete --group g --topic t":                                                              "can't be used",
		"console-consumer --topic t --command-property group.protocol=streams":                                   "must be classic or consumer",
		"console-consumer --topic t --command-property group.remote.assignor=range":                              "needs group.protocol=consumer",
		"acls --list --operation Read":                                                                           "can't be used",
	} {
		output, status := run(t, append(strings.Fields(command), connection...)...)
		if status != 1 || !strings.Contains(output, want) || strings.Contains(output, "hunter2") {
			t.Errorf("%s: status %d, want 1 and %q without the secret:\n%s", command, status, want, output)
		}
	}
}

func TestAnInterruptKeepsTheLinesThatWereTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		c, used := &call{in: strings.NewReader(strings.Repeat("line\n", 100)), out: io.Discard}, 0
		err := c.eachLine(ctx, func(string) error {
			synctest.Wait()
			interrupt()
			used++
			return nil
		})
		if err != nil || used != 100 {
			t.Errorf("used %d of 100 lines: %v", used, err)
		}
	})
}
