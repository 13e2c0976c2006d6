package faultcli

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

// A shell has the variables of a script. Its URL is always a server that the test has started.
type shell struct {
	*testing.T
	url string
}

// run takes arguments that spaces divide, so that two spaces give an empty one.
func (s shell) run(line string) (output string, status int) {
	var text strings.Builder
	root := &cobra.Command{Use: "ottla", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(NewCommand(func(name string) string { return map[string]string{urlVariable: cmp.Or(s.url, ":")}[name] }))
	root.SetArgs(strings.Split(line, " "))
	root.SetOut(&text)
	root.SetErr(new(strings.Builder))
	if err := root.ExecuteContext(s.Context()); err != nil {
		return err.Error(), ExitStatus(err)
	}
	return text.String(), 0
}

// expect matches the whole of what a command prints, or of its error.
func (s shell) expect(line string, wantStatus int, pattern string) string {
	s.Helper()
	output, status := s.run(line)
	if status != wantStatus || !regexp.MustCompile(`(?s)\A`+pattern+`\z`).MatchString(output) {
		s.Errorf("ottla %s: status %d, want %d and %q:\n%s", line, status, wantStatus, pattern, output)
	}
	return output
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) shell {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return shell{t, server.URL}
}

// watch returns a shell that reaches the cluster through a proxy, and a list of the OpenAPI operations that have not passed it.
func watch(t *testing.T, cluster *kafkatest.Cluster) (s shell, unused func() []string) {
	var file struct {
		Paths map[string]map[string]any
	}
	check(t, yaml.Unmarshal([]byte(shell{t, cluster.ConsoleURL()}.expect("fault openapi", 0, "openapi: .*")), &file))
	if len(file.Paths) == 0 {
		t.Fatal("the OpenAPI file has no paths")
	}
	target, err := url.Parse(cluster.ConsoleURL())
	check(t, err)
	proxy, mux := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}, http.NewServeMux()
	var waiting sync.Map
	for path, operations := range file.Paths {
		for method := range operations {
			operation := strings.ToUpper(method) + " " + path
			waiting.Store(operation, true)
			mux.HandleFunc(operation, func(w http.ResponseWriter, r *http.Request) {
				waiting.Delete(operation)
				proxy.ServeHTTP(w, r)
			})
		}
	}
	return serve(t, mux.ServeHTTP), func() (operations []string) {
		for operation := range waiting.Range {
			operations = append(operations, operation.(string))
		}
		return operations
	}
}

func TestEveryOperationOfTheAPIHasACommand(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Brokers(3), kafkatest.Topic("orders", 1), kafkatest.Console())
	s, unused := watch(t, cluster)
	const brokers = `BROKER +ADDRESS +STATUS\n(\d +127.0.0.1:\d+ +running(, controller)?\n){3}`
	s.expect("fault status", 0, brokers)
	s.expect("fault status --json", 0, `\{\s*"brokers":.*`)
	s.expect("fault openapi", 0, "openapi: .*")
	s.expect("fault move-leader orders 0 2", 0, "2\n")
	s.expect("fault move-leader orders 0", 0, "[13]\n")
	s.expect("fault move-leader nothing 0", statusRefused, ".*nothing.*")
	waitForAGroup(s, cluster)
	changeRules(s)

	s.expect("fault cut-link clients 1", 0, "")
	s.expect("fault delay-link 2 3 2ms", 0, "")
	s.expect("fault status", 0, brokers+`\nLINK +FAULT\n(1 clients +cut\n|2 3 +delay 2ms\n){2}`)
	s.expect("fault mend-link 1 clients", 0, "")
	s.expect("fault status", 0, brokers+`\nLINK +FAULT\n2 3 +delay 2ms\n`)
	s.expect("fault mend-links", 0, "")
	s.expect("fault status", 0, brokers)

	s.expect("fault restart 1", 0, "broker 1: running\n")
	s.expect("fault stop 1", 0, "broker 1: stopped\n")
	s.expect("fault crash 2", 0, "broker 2: crashed\n")
	s.expect("fault cut-power 3", 0, "broker 3: powered-off\n")
	s.expect("__complete fault start ", 0, "1\tstopped\n2\tcrashed\n3\tpowered-off\nall\n:4\n")
	s.expect("fault start 4", statusRefused, ".*4.*")
	s.expect("fault start 1", 0, "broker 1: starting\n")
	s.expect("fault crash 1 2", 0, "broker 1: crashed\nbroker 2: crashed\n")
	s.expect("fault reset", 0, "")
	s.expect("fault status", 0, brokers)
	s.expect("fault stop all", 0, `(broker \d: stopped\n){3}`)
	if left := unused(); left != nil {
		t.Errorf("no command called %v", left)
	}
}

func waitForAGroup(s shell, cluster *kafkatest.Cluster) {
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	check(s.T, err)
	defer client.Close()
	check(s.T, client.ProduceSync(s.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	s.expect("fault wait stable billing --members 1", 0, "")
	s.expect("fault wait stable billing --members 2 --timeout 10ms", statusTimedOut, ".*billing.*")
	s.expect("fault wait no-lag billing --timeout 10ms", statusTimedOut, ".*billing.*")
	check(s.T, client.CommitRecords(s.Context(), client.PollFetches(s.Context()).Records()...))
	s.expect("fault wait no-lag billing", 0, "")
}

func changeRules(s shell) {
	s.expect("fault fail Produce NOT_ENOUGH_REPLICAS --topic orders --count 3 --broker 2", 0, "1\n")
	s.expect("fault delay OffsetCommit 5s --group billing --always", 0, "2\n")
	s.expect("fault drop-reply Fetch --client-id \x1b[2J", 0, "3\n")
	s.expect("fault fail Produce NO_SUCH_ERROR", statusRefused, ".*NO_SUCH_ERROR.*")
	s.expect("fault rules", 0, regexp.QuoteMeta(`RULE  ACTION                    FIRED   REQUESTS
1     fail NOT_ENOUGH_REPLICAS  0 of 3  Produce broker=2 topic=orders
2     delay 5s                  0       OffsetCommit group=billing
3     drop-reply                0 of 1  Fetch client-id="\x1b[2J"
`))
	s.expect("fault fired 1", 0, "0\n")
	s.expect("fault remove-rule 1", 0, "")
	s.expect("fault fired 1", statusRefused, ".*rule.*")
	s.expect("__complete fault fired ", 0, "2\tdelay OffsetCommit group=billing\n3\t[^\n]*\n:4\n")
	s.expect("fault clear-rules", 0, "")
	s.expect("fault rules", 0, "")
}

func TestMistakesAreRefusedBeforeAnyCall(t *testing.T) {
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) })
	for line, want := range map[string]string{
		"fault":                                     "ottla fault needs a command",
		"fault crush 1":                             `there is no command "crush"; did you mean crash\?`,
		"fault wait billing":                        `there is no command "billing"; see ottla fault wait --help`,
		"fault crash":                               `usage: ottla fault crash BROKER\.\.\..*`,
		"fault reset 1":                             "usage: ottla fault reset.*",
		"fault crash 1 all":                         `"all" is not the number of a broker; give ids, or all alone`,
		"fault crash ../reset":                      `"../reset" is not the number of a broker.*`,
		"fault cut-link 1 ":                         "argument 2 is empty.*",
		"fault cut-link clients clients":            `"clients" is not the number of a broker; a link joins.*`,
		"fault delay-link 1 2 200":                  `"200" is not a duration.*`,
		"fault delay Produce 10us":                  `"10us" is not a duration of 1ms or more.*`,
		"fault move-leader orders first":            `"first" is not the number of a partition`,
		"fault drop-reply Fetch --count 0":          "--count must be at least 1.*",
		"fault drop-reply Fetch --topic=":           "--topic is empty",
		"fault drop-reply Fetch --count 2 --always": ".*none of the others can be.*",
		"fault wait stable g --members 0":           "--members must be at least 1",
		"fault wait stable g --timeout 0":           `--timeout: "0" is not a duration.*`,
		"fault reset --url=":                        "--url is empty",
		"fault reset --url ftp://" + s.url[7:]:      "--url must be like http://localhost:9680",
		"fault reset --url a:secret@" + s.url[7:]:   "--url must not hold a login: set OTTLA_USER and OTTLA_PASSWORD",
		"fault reset --ca-file fault.go":            "fault.go holds no certificate in PEM",
	} {
		s.expect(line, statusRefused, want)
	}
}

func TestAnAddressThatIsNotTheControlsIsExplained(t *testing.T) {
	shell{t, kafkatest.Start(t).Addr()}.expect("fault reset", statusUnreachable, "cannot reach .*The port for Kafka's clients is another")
	// No server can take port 0, as one could a port that had been freed.
	shell{t, "127.0.0.1:0"}.expect("fault reset", statusUnreachable, "cannot reach http://127.0.0.1:0: .*Start ottla serve --test-controls.*")
	serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }).
		expect("fault reset", statusUnreachable, "the answer is not from Ottla's test controls.*")
}

func TestNamesAreCompleted(t *testing.T) {
	s := serve(t, http.NotFound)
	s.expect("__complete fault fail ", 0, "Produce\nFetch\n.*\nShareFetch\n.*:4\n")
	s.expect("__complete fault fail Produce ", 0, ".*\nNOT_ENOUGH_REPLICAS\n.*\nSHARE_SESSION_NOT_FOUND\n.*:4\n")
	s.expect("__complete fault cut-link 1 ", 0, "clients\n:4\n")
}
