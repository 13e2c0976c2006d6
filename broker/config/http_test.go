package config

import (
	"strings"
	"testing"
)

const (
	twoListeners = "listeners=A://:9092,B://:9093|ottla.sasl.users=app:secret|sasl.enabled.mechanisms=PLAIN|listener.security.protocol.map="
	scramOnly    = "listeners=SASL_PLAINTEXT://:9092|inter.broker.listener.name=SASL_PLAINTEXT|ottla.sasl.users=app:secret|sasl.enabled.mechanisms=SCRAM-SHA-256"
)

func TestTheConsoleIsAsStrictAsTheStrictestListener(t *testing.T) {
	for text, want := range map[string]string{
		twoListeners + "A:PLAINTEXT,B:SASL_PLAINTEXT|inter.broker.listener.name=B":                                     "B",
		twoListeners + "A:SASL_PLAINTEXT,B:SASL_PLAINTEXT|inter.broker.listener.name=A":                                "B",
		twoListeners + "A:PLAINTEXT,B:SASL_PLAINTEXT|inter.broker.listener.name=A|ottla.http.security.listener.name=a": "A",
		scramOnly: "SASL_PLAINTEXT",
	} {
		if got := mustLoad(t, text).HTTP; got.SecuredAs != want || !got.Loopback() {
			t.Errorf("%s: got %+v, want that of %s on loopback", text, got, want)
		}
	}
}

func TestMistakesInHTTPSettings(t *testing.T) {
	for text, want := range map[string]string{
		"ottla.http.listener=9680":                                                               "HOST:PORT",
		"ottla.http.listener=http://localhost:9680":                                              "HOST:PORT",
		"ottla.http.listener=localhost:9092":                                                     "has the port of the listener PLAINTEXT",
		"ottla.http.allowed.hosts=a.example:80":                                                  "a host name alone",
		"ottla.http.security.listener.name=B":                                                    "no listener for clients",
		scramOnly + "|ottla.http.listener=:9680":                                                 "in the clear",
		scramOnly + ",PLAIN|ottla.http.listener=:9680|listeners=SASL_PLAINTEXT://localhost:9092": "in the clear",
	} {
		if _, err := Load(settings(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
