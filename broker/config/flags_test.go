package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestListenMovesTheFirstClientListener(t *testing.T) {
	const mappedPort = "listeners=PLAINTEXT://:9092\nadvertised.listeners=PLAINTEXT://kafka:29092"
	const several = "listeners=C://:3,A://:1,B://:2\ncontroller.listener.names=C\ninter.broker.listener.name=B\n" +
		"listener.security.protocol.map=A:PLAINTEXT,B:PLAINTEXT,C:PLAINTEXT\nadvertised.listeners=A://a:1,B://b:2"
	for _, test := range []struct {
		file, listen string
		overrides    []string
		want         []Listener
	}{
		{"", "[::1]:0", nil, []Listener{{"PLAINTEXT", "::1", 0, "::1", 0}}},
		{"", "0.0.0.0:5", nil, []Listener{{"PLAINTEXT", "", 5, hostName(t), 5}}},
		{"", ":5", []string{"advertised.listeners=PLAINTEXT://k:6"}, []Listener{{"PLAINTEXT", "", 5, "k", 6}}},
		{"advertised.host.name=old", "localhost:5", nil, []Listener{{"PLAINTEXT", "localhost", 5, "localhost", 5}}},
		{mappedPort, "localhost:0", nil, []Listener{{"PLAINTEXT", "localhost", 0, "localhost", 0}}},
		{mappedPort, "0.0.0.0:9092", nil, []Listener{{"PLAINTEXT", "", 9092, "kafka", 29092}}},
		{several, ":5", nil, []Listener{{"A", "", 5, "a", 5}, {"B", "", 2, "b", 2}}},
	} {
		c, err := Flags{File: writeFile(t, test.file), Listen: test.listen, Overrides: test.overrides}.Load()
		if err != nil {
			t.Fatalf("%+v: %v", test, err)
		}
		if diff := cmp.Diff(test.want, c.Listeners); diff != "" {
			t.Errorf("%+v:\n%s", test, diff)
		}
	}
}

func TestListenDoesNotDowngradeASecuredListener(t *testing.T) {
	_, err := Flags{File: writeFile(t, "listeners=SSL://:9093"), Listen: "localhost:0"}.Load()
	if err == nil || !strings.Contains(err.Error(), "the listener SSL uses TLS") {
		t.Errorf("got %v", err)
	}
}

func TestFlagsOutrankOverridesWhichOutrankTheFile(t *testing.T) {
	c, err := Flags{
		File:      writeFile(t, "log.dirs=file\nnum.partitions=2\nbroker.rack=file"),
		Overrides: []string{"log.dirs=override", "num.partitions=3", "ottla.fsync=true"},
		DataDir:   "flag",
		NoFsync:   true,
	}.Load()
	if err != nil || c.DataDir != "flag" || c.Fsync || c.NumPartitions != 3 || c.Rack != "file" {
		t.Errorf("got %+v, %v", c, err)
	}
}
