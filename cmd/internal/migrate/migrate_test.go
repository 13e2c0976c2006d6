package migrate

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
)

var update = flag.Bool("update", false, "write the results into testdata")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachSample gives a sample's input, with its files in options.Dir. Its last two files are the results.
func eachSample(t *testing.T, test func(t *testing.T, name, text string, options Options)) {
	for _, name := range must(filepath.Glob("testdata/*.txtar")) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, dir := must(txtar.ParseFile(name)), t.TempDir()
			check(t, txtar.Write(archive, dir))
			test(t, name, string(archive.Files[0].Data), Options{Dir: dir})
		})
	}
}

func TestSamples(t *testing.T) {
	eachSample(t, func(t *testing.T, name, text string, options Options) {
		result := must(Migrate(text, options))
		archive := must(txtar.ParseFile(name))
		want := string(txtar.Format(archive))
		archive.Files = append(slices.DeleteFunc(archive.Files, func(f txtar.File) bool { return strings.HasPrefix(f.Name, "want.") }),
			txtar.File{Name: "want.yml", Data: []byte(result.Text)},
			txtar.File{Name: "want.txt", Data: []byte(strings.Join(result.Changes, "\n") + "\n\n" + strings.Join(result.Notes, "\n"))})
		if *update {
			check(t, os.WriteFile(name, txtar.Format(archive), 0o644))
		} else if diff := cmp.Diff(want, string(txtar.Format(archive))); diff != "" {
			t.Error(diff)
		}
		if again := must(Migrate(result.Text, options)); again.Text != result.Text {
			t.Errorf("a second run changed more:\n%s", cmp.Diff(result.Text, again.Text))
		}
	})
}

func TestWindowsFilesGiveTheSameText(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	eachSample(t, func(t *testing.T, _, text string, options Options) {
		want := windows(must(Migrate(text, options)).Text)
		for _, name := range must(filepath.Glob(filepath.Join(options.Dir, "*.env"))) {
			check(t, os.WriteFile(name, []byte(windows(string(must(os.ReadFile(name))))), 0o600))
		}
		if diff := cmp.Diff(want, must(Migrate(windows(text), options)).Text); diff != "" {
			t.Error(diff)
		}
	})
}

// plainData has no anchors, and each environment as a list or as a map.
func plainData(v *yamledit.Value, asList bool) any {
	switch v.Kind {
	case yamledit.Null:
		return nil
	case yamledit.List:
		list := []any{}
		for _, item := range v.Items {
			list = append(list, plainData(item, asList))
		}
		return list
	case yamledit.Map:
		fields := yaml.MapSlice{}
		for i, key := range v.Keys {
			item := v.Items[i]
			if key == "environment" {
				item = reshaped(item, asList)
			}
			if !strings.HasPrefix(key, "x-") {
				fields = append(fields, yaml.MapItem{Key: key, Value: plainData(item, asList)})
			}
		}
		return fields
	}
	return strings.TrimSpace(v.Text)
}

func reshaped(environment *yamledit.Value, asList bool) *yamledit.Value {
	pairs := texts(environment)
	for i, name := range environment.Keys {
		pairs[i] = name + "=" + pairs[i]
	}
	if slices.Sort(pairs); asList {
		return yamledit.NewList(pairs...)
	}
	byName := &yamledit.Value{Kind: yamledit.Map}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		byName.Set(name, yamledit.NewString(value))
	}
	return byName
}

func TestEveryFormGivesTheSameMeaning(t *testing.T) {
	meaning := func(text string) *yamledit.Value {
		return must(yamledit.Parse(string(must(yaml.MarshalWithOptions(plainData(must(yamledit.Parse(text)), false), yaml.JSON())))))
	}
	eachSample(t, func(t *testing.T, _, text string, options Options) {
		want := meaning(must(Migrate(text, options)).Text)
		for _, asList := range []bool{false, true} {
			for _, style := range []yaml.EncodeOption{yaml.Indent(2), yaml.Indent(4), yaml.JSON()} {
				form := string(must(yaml.MarshalWithOptions(plainData(must(yamledit.Parse(text)), asList), style)))
				if got := must(Migrate(form, options)).Text; !meaning(got).Equal(want) {
					t.Errorf("this form:\n%s\ngave another meaning:\n%s", form, got)
				}
			}
		}
	})
}

func TestDecisions(t *testing.T) {
	const keeper = "zk: {image: zookeeper}, "
	broker := func(name, more, variables string) string {
		return name + ": {image: wurstmeister/kafka, " + more + "environment: {KAFKA_ZOOKEEPER_CONNECT: 'zk:2181" + variables + "'}}, "
	}
	one := keeper + broker("a", "", "")
	for _, c := range []struct{ name, services, path, want string }{
		{"an application uses ZooKeeper", one + "app: {environment: [LOCKS=zk:2181]}", "zk image", "zookeeper"},
		{"a service waits for nothing else", one + "app: {depends_on: [zk]}", "zk image", "zookeeper"},
		{"a path is no host name", one + "app: {command: cat /etc/zk}", "zk image", ""},
		{"an unknown broker stays", one + "b: {image: own, environment: [KAFKA_ADVERTISED_HOST_NAME=b, KAFKA_ZOOKEEPER_CONNECT=zk]}", "zk image", "zookeeper"},
		{"chroots are clusters of their own", keeper + broker("a", "", "/a") + broker("b", "", "/b"), "b environment KAFKA_CONTROLLER_QUORUM_VOTERS", ""},
		{"a second cluster gets its own controller", keeper + broker("a", "", "/a") + broker("b", "", "/a") + broker("c", "", "/c") + broker("d", "", "/c"),
			"d environment KAFKA_CONTROLLER_QUORUM_VOTERS", "901@ottla-controller:2281"},
		{"a controller outlives a cluster of one", keeper + broker("a", "", "/a") + broker("b", "", "/b") + broker("c", "", "/b"), "zk image", "ottla"},
		{"the host's network", keeper + broker("a", "network_mode: host, ", "") + broker("b", "network_mode: host, ", ""),
			"a environment KAFKA_CONTROLLER_QUORUM_VOTERS", "901@localhost:2181"},
		{"an id of -1", keeper + broker("a", "", "', KAFKA_BROKER_ID: '-1"), "a environment KAFKA_BROKER_ID", "1001"},
		{"a mounted file keeps its id", keeper + broker("a", "volumes: ['./a:/opt/kafka/config/server.properties'], ", ""), "a environment KAFKA_BROKER_ID", ""},
		{"a check that needs curl", keeper + broker("a", "healthcheck: {test: curl localhost}, ", ""), "a healthcheck test", "CMD ottla-healthcheck"},
		{"a job's words", one + "job: {command: [kafka-topics.sh, --zookeeper, zk, --list]}", "job command", "kafka-topics.sh --bootstrap-server a:9092 --list"},
		{"a job that a broker waits for", keeper + broker("a", "depends_on: [job], ", "") + "job: {command: kafka-configs --zookeeper zk}", "job depends_on", ""},
		{"cub", one + "job: {command: 'cub zk-ready zk:2181 30'}", "job command", "cub kafka-ready -b a:9092 1 30"},
	} {
		root := must(yamledit.Parse(must(Migrate("services: {"+c.services+"}", Options{Dir: t.TempDir()})).Text))
		if got := strings.Join(texts(root.Get("services").Get(strings.Fields(c.path)...)), " "); got != c.want {
			t.Errorf("%s: %s is %q, want %q", c.name, c.path, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const broker = "image: confluentinc/cp-kafka, environment: {KAFKA_BROKER_ID: 1, KAFKA_ZOOKEEPER_CONNECT: zk}"
	for text, want := range map[string]string{
		"kafka: {" + broker + "}":                                 "no map of services",
		"services: {db: {image: postgres}}":                       "has no broker",
		"services: {a: text, b: {environment: A=1}}":              "a: a service must be a map\nb: environment must be a list or a map",
		"services: {a: {" + broker + "}, b: {" + broker + "}}":    "b: has the broker id 1, as a does",
		"services: {a: {scale: 3, " + broker + "}}":               "a: runs 3 replicas",
		"services: {a: {env_file: gone.env, " + broker + "}}":     "a: env_file: open",
		"services: {a: {" + broker + "}, b: {extends: a}}":        "b: extends a",
		"services: {a: {" + broker + "}}\nvolumes: [data]\n":      "volumes: must be a map",
		"services: {a: {volumes: 'data:/kafka', " + broker + "}}": "a: volumes must be a list",
	} {
		if _, err := Migrate(text, Options{Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNoClusterFallsApartUnsaid(t *testing.T) {
	const mounted = "{image: bitnami/kafka, volumes: ['./config:/bitnami/kafka/config']}"
	_, err := Migrate("services: {a: "+mounted+", b: "+mounted+"}", Options{Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "b: has its settings in a mounted file") {
		t.Errorf("brokers with mounted settings: %v", err)
	}
	const broker = "image: bitnami/kafka, environment: [KAFKA_CFG_ZOOKEEPER_CONNECT=zk]"
	result := must(Migrate("services: {zk: {image: zookeeper}, a: {"+broker+"}, b: {build: ., "+broker+"}}", Options{Dir: t.TempDir()}))
	if !strings.Contains(strings.Join(result.Notes, "\n"), "b: shared a ZooKeeper with a, and is now a separate cluster") {
		t.Errorf("a broker that is built: %q", result.Notes)
	}
}

func TestExpand(t *testing.T) {
	p := &project{dotEnv: map[string]string{"A": "a", "EMPTY": "", "SHELL": "file"}}
	p.LookupEnv = func(name string) (string, bool) { return "shell", name == "SHELL" }
	const text = "$A ${A} $$A ${SHELL} ${EMPTY:-x} [${EMPTY-x}] ${B:-${A}} ${A:+y} [${B+y}] ${A:?why} ${B} $B $ ${A"
	const want = "a a $A shell x [] a y [] a ${B} $B $ ${A"
	if got := p.expand(text); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSaveKeepsWhatChangedMeanwhile(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "compose.yml")
	check(t, os.WriteFile(name, []byte("edited"), 0o600))
	if _, err := Save(name, "read", "migrated"); err == nil || string(must(os.ReadFile(name))) != "edited" || len(must(os.ReadDir(dir))) != 1 {
		t.Errorf("got %v, and the files %v", err, must(os.ReadDir(dir)))
	}
}
