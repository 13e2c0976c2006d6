package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/secured"
)

func securityScripts() []Script {
	return []Script{
		{Name: "acls/add-list-remove", secured: true, run: editACLs},
		{Name: "acls/producer-and-consumer", secured: true, run: roleACLs},
		{Name: "acls/in-force", secured: true, run: enforcedACLs},
		{Name: "acls/without-an-authorizer", clusterWide: true, run: func(s *shell) {
			s.run("kafka-acls --list")
			s.run("kafka-acls --add --allow-principal User:~a --operation Read --topic ~a")
			s.run("kafka-acls --remove --force --topic ~a")
		}},
		{Name: "configs/scram-users", secured: true, run: scramUsers},
		{Name: "configs/quotas", secured: true, run: quotas},
	}
}

// byResource puts each ACL on a line with its heading, and sorts them: the tool keeps both in hash tables.
func byResource(lines []string) (joined []string) {
	heading := ""
	for i, line := range lines {
		switch isEntry := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "(principal=") }; {
		case isEntry(line):
			joined = append(joined, heading+" "+strings.TrimSpace(line))
		case i+1 < len(lines) && isEntry(lines[i+1]):
			heading = line
		default:
			joined = append(joined, line)
		}
	}
	return slices.Sorted(slices.Values(joined))
}

func (s *shell) changeACLs(options string) { s.change("kafka-acls "+options, byResource) }

func (s *shell) listACLs(options string) {
	s.run(strings.TrimSpace("kafka-acls --list "+options), byResource, only("~|(?i:error|exception)"))
}

func editACLs(s *shell) {
	s.changeACLs("--add --allow-principal User:~a --allow-principal User:~b --operation Read --operation Write --topic ~orders")
	s.changeACLs("--add --allow-principal User:~a --operation Read --topic ~orders")
	s.changeACLs("--add --allow-principal User:~a --operation Describe --topic ~ord --group ~ord --resource-pattern-type prefixed")
	s.changeACLs("--add --deny-principal User:~b --deny-host 2001:db8::7 --allow-principal User:* --allow-host 2001:db8::8 --topic ~orders")
	s.changeACLs("--add --allow-principal User:~c --operation DescribeConfigs --topic *")
	s.changeACLs("--add --allow-principal User:~c --operation Alter --cluster")
	s.changeACLs("--add --allow-principal User:~c --operation Write --transactional-id ~id")
	s.changeACLs("--add --allow-principal User:~c --operation DescribeTokens --user-principal User:~a")
	s.changeACLs("--add --allow-principal User:~c --operation Describe --delegation-token ~token")
	for _, filter := range []string{
		"", "--topic ~orders", "--topic ~ord", "--topic *", "--cluster", "--principal User:~b --topic ~orders",
		"--topic ~orders --resource-pattern-type match", "--topic ~ord --resource-pattern-type any", "--group ~ord --resource-pattern-type prefixed",
	} {
		s.listACLs(filter)
	}
	s.changeACLs("--remove --force --allow-principal User:~b --operation Write --topic ~orders")
	s.changeACLs("--remove --force --deny-principal User:~b --topic ~orders") // of another host, so nothing goes
	s.listACLs("--topic ~orders")
	s.changeACLs("--remove --force --deny-principal User:~b --deny-host 2001:db8::7 --topic ~orders")
	s.listACLs("--topic ~orders")
	s.changeACLs("--remove --force --topic ~orders --resource-pattern-type match")
	s.listACLs("")
	s.changeACLs("--remove --force --allow-principal User:~c --operation Alter --cluster")
	s.changeACLs("--remove --force --group ~ord --transactional-id ~id --user-principal User:~a --delegation-token ~token --resource-pattern-type any")
	s.listACLs("")
}

func roleACLs(s *shell) {
	const (
		producer = "--allow-principal User:~p --producer --idempotent --topic ~a --transactional-id ~id"
		consumer = "--allow-principal User:~c --consumer --topic ~a --group ~g --resource-pattern-type prefixed"
	)
	s.changeACLs("--add " + producer)
	s.changeACLs("--add " + consumer)
	s.listACLs("")
	s.changeACLs("--remove --force " + producer)
	s.listACLs("")
	s.changeACLs("--remove --force " + consumer)
	s.listACLs("")
}

// logIn makes the file that gives a tool a user, and returns the options that use it.
func (s *shell) logIn(file, mechanism, user, password string) string {
	settings := fmt.Sprintf("security.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location=%s\n"+
		"sasl.mechanism=%s\nsasl.jaas.config=%s required username=%q password=%q;\n",
		filepath.ToSlash(s.secured.AuthorityFile()), mechanism, config.LoginModule(mechanism), user, password)
	s.Check(os.WriteFile(filepath.Join(s.files, file), []byte(s.expand(settings)), 0o600))
	return " --command-config @" + file
}

func enforcedACLs(s *shell) {
	s.fill("app-a", 2)
	s.fill("app-b", 1)
	s.fill("other", 1)
	alice := s.logIn("alice", config.Plain, secured.Alice, secured.Password(secured.Alice))
	s.run("kafka-topics --list"+alice, only("~"))
	s.run("kafka-topics --describe --topic ~app-a" + alice)
	s.run("kafka-topics --create --topic ~app-c" + alice)
	// Kafka's message is a dump of its own request object.
	anyReason, anyFolder := replace(`(ClusterAuthorizationException:) .*`, "$1 <reason>"), replace(`(--command-config) .*[/\\]`, "$1 @")
	for _, command := range []string{
		"kafka-acls --list", "kafka-acls --remove --force --topic ~app-a", "kafka-configs --describe --user alice",
		"kafka-configs --alter --user alice --add-config producer_byte_rate=1", "kafka-configs --alter --user bob --add-config SCRAM-SHA-256=[password=mine]",
	} {
		s.run(command+alice, anyReason, anyFolder)
	}

	s.changeACLs("--add --allow-principal User:alice --producer --topic ~app- --resource-pattern-type prefixed")
	s.changeACLs("--add --allow-principal User:alice --allow-host 2001:db8::7 --topic ~other")
	s.change("kafka-topics --create --topic ~app-c" + alice)
	s.run("kafka-topics --list"+alice, only("~"))
	s.run("kafka-get-offsets --topic ~app-a" + alice)
	s.run("kafka-topics --delete --topic ~app-a" + alice)
	s.changeACLs("--add --deny-principal User:alice --deny-host 127.0.0.1 --topic ~app-b")
	s.changeACLs("--add --allow-principal User:alice --allow-host 127.0.0.1 --topic ~other")
	s.run("kafka-topics --list"+alice, only("~"))
	s.changeACLs("--remove --force --topic ~app-b --topic ~other --topic ~app- --resource-pattern-type any")
	s.run("kafka-topics --list"+alice, only("~"))
}

func scramUsers(s *shell) {
	anyOrder := sortedMatches(`SCRAM-SHA-\d+=iterations=\d+`)
	tryLogin := func(mechanism, password string) {
		s.run("kafka-topics --list"+s.logIn(mechanism+"-"+password, mechanism, "~u", password), only("(?i)error|exception"))
	}
	s.run("kafka-configs --describe --user ~u")
	s.change("kafka-configs --alter --user ~u --add-config SCRAM-SHA-256=[password=first]")
	s.change("kafka-configs --alter --user ~u --add-config SCRAM-SHA-512=[iterations=8192,password=other]")
	s.run("kafka-configs --describe --user ~u", anyOrder)
	s.run("kafka-configs --describe --entity-type users", anyOrder, only("~|'alice'"), sorted)
	tryLogin(config.SCRAMSHA256, "first")
	tryLogin(config.SCRAMSHA512, "other")
	s.change("kafka-configs --alter --user ~u --add-config SCRAM-SHA-256=[password=second]")
	tryLogin(config.SCRAMSHA256, "first")
	tryLogin(config.SCRAMSHA256, "second")
	for _, credentials := range []string{
		"SCRAM-SHA-256=[iterations=100,password=a]", "SCRAM-SHA-256=[iterations=20000,password=a]", "SCRAM-SHA-256=[password=a],SCRAM-SHA-512=[password=a]",
	} {
		s.run("kafka-configs --alter --user ~u --add-config " + credentials)
	}
	s.change("kafka-configs --alter --user ~u --delete-config SCRAM-SHA-256")
	s.run("kafka-configs --alter --user ~u --delete-config SCRAM-SHA-256")
	s.run("kafka-configs --describe --user ~u")
	s.change("kafka-configs --alter --user ~u --delete-config SCRAM-SHA-512")
	tryLogin(config.SCRAMSHA512, "other")
	s.run("kafka-configs --describe --user ~u")
}

func quotas(s *shell) {
	anyOrder := sortedMatches(`\w+=[\d.E]+`)
	entities := []string{
		"--user ~u", "--client ~c", "--user ~u --client ~c", "--user ~u --client-defaults", "--user-defaults --client ~c", "--user-defaults", "--client-defaults",
	}
	describe := func(entities ...string) {
		for _, entity := range entities {
			s.run("kafka-configs --describe "+entity, anyOrder, only("~|default|(?i:error|exception)"), sorted)
		}
	}
	for i, entity := range entities {
		s.change(fmt.Sprintf("kafka-configs --alter %s --add-config producer_byte_rate=%d000000", entity, i+1))
	}
	s.change("kafka-configs --alter --user ~u --add-config consumer_byte_rate=2048,request_percentage=12.5")
	describe(entities...)
	describe("--entity-type users", "--entity-type clients", "--entity-type users --entity-type clients")
	for _, quota := range []string{"producer_byte_rate=0", "producer_byte_rate=-1", "producer_byte_rate=1.5", "producer_byte_rate=1e19"} {
		s.run("kafka-configs --alter --user ~u --add-config " + quota)
	}
	s.run("kafka-configs --alter --client ~c --delete-config request_percentage")
	for _, entity := range entities {
		s.change("kafka-configs --alter " + entity + " --delete-config producer_byte_rate")
	}
	describe("--entity-type users", "--entity-type clients", "--entity-type users --entity-type clients")
	s.change("kafka-configs --alter --user ~u --delete-config consumer_byte_rate,request_percentage")
	describe("--user ~u")
}
