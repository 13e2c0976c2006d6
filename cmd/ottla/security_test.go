package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// logInAsPrinted writes to topic t with the client settings in a file, and a password.
func logInAsPrinted(ts *testscript.TestScript, refused bool, args []string) {
	printed := map[string]string{}
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		printed[key] = value
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ts.ReadFile(printed["ssl.ca.location"])))
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(ts.Getenv("BOOTSTRAP"), ",")...), kgo.DialTLSConfig(&tls.Config{RootCAs: roots}),
		kgo.SASL(plain.Auth{User: printed["sasl.username"], Pass: args[1]}.AsMechanism()), kgo.DefaultProduceTopic("t"))
	ts.Check(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err = client.Ping(ctx); err == nil {
		err = client.ProduceSync(ctx, kgo.StringRecord("a")).FirstErr()
	}
	if (err != nil) != refused {
		ts.Fatalf("got %v", err)
	}
}

func checkPrivate(ts *testscript.TestScript, _ bool, paths []string) {
	for _, path := range paths {
		info, err := os.Stat(ts.MkAbs(path))
		if ts.Check(err); info.Mode()&0o077 != 0 && runtime.GOOS != "windows" {
			ts.Fatalf("%s has the mode %v", path, info.Mode())
		}
	}
}
