package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
)

const maxBrokers = 64

// serveFlags are those of serve and check.
type serveFlags struct {
	config.Flags
	topics       []string
	testControls bool
}

func (s *serveFlags) addTo(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&s.Overrides, "override", nil, "a broker setting, as `key=value`; may be repeated")
	f.StringVar(&s.Listen, "listen", "", "the `HOST:PORT` for clients; port 0 takes a free one (default localhost:9092)")
	f.StringVar(&s.DataDir, "data-dir", "", "keep the data in `DIR` (default ./ottla-data)")
	f.StringArrayVar(&s.topics, "topic", nil, "create `NAME[:PARTITIONS[:REPLICAS]]` unless it exists; may be repeated")
	f.IntVar(&s.Brokers, "brokers", 1, "run a cluster of `N` brokers in this process, on consecutive ports")
	f.BoolVar(&s.NoFsync, "no-fsync", false, "acknowledge writes before they are on disk, as Kafka does")
	f.BoolVar(&s.testControls, "test-controls", false, "let tests cause faults and erase all data, through the HTTP listener's /api/")
	f.BoolVar(&s.TLS, "tls", false, "serve TLS on every listener, with an authority that is made and kept in the data directory")
	f.StringArrayVar(&s.Users, "user", nil, "demand a SASL login on every listener, and let `NAME:PASSWORD` in; may be repeated")
}

func variables(environment []string) map[string]string {
	all := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		all[name] = value
	}
	return all
}

// A plan is what serve would do.
type plan struct {
	config.Report
	brokers      int
	topics       []broker.Topic
	localTLS     bool
	testControls bool
}

// plan binds and creates nothing. Beside an error, it returns what it did learn.
func (s *serveFlags) plan(cmd *cobra.Command, args, environment []string) (plan, error) {
	if len(args) == 1 {
		s.File = args[0]
	}
	s.Variables = variables(environment)
	report, configErr := s.Check()
	topics, flagErr := parseTopics(s.topics)
	topics, variableErr := addImageTopics(topics, report.Environment)
	mistakes := []error{checkNoneEmpty(cmd, args), configErr, flagErr, variableErr}
	switch cfg := report.Config; {
	case s.Brokers < 1 || s.Brokers > maxBrokers:
		mistakes = append(mistakes, fmt.Errorf("--brokers must be from 1 to %d", maxBrokers))
	case cfg != nil:
		mistakes = append(mistakes, checkReplicas(cfg, s.Brokers, topics), checkNotKafkas(cfg.DataDir))
		if !broker.IsHalfErased(cfg.DataDir) { // or it is about to be empty
			mistakes = append(mistakes, checkLayout(cfg, s.Brokers))
		}
		if s.testControls && cfg.HTTP.Off {
			mistakes = append(mistakes, errors.New("--test-controls needs the HTTP listener, and ottla.http.listener is off; remove one of the two"))
		}
		if s.Brokers > 1 {
			_, err := cfg.Split(s.Brokers)
			mistakes = append(mistakes, err)
		}
	}
	return plan{report, s.Brokers, topics, s.TLS, s.testControls}, errors.Join(mistakes...)
}
