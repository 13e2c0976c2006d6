package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/compat"
	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/clients"
	"github.com/ottla/ottla/compat/scenarios"
)

type runFlags struct {
	bootstrap, scenario, client, check, junit, markdown string
	kafka, quick, franz                                 bool
	brokers                                             int
	sections                                            []sectionFlag
}

func newRunCommand() *cobra.Command {
	flags := runFlags{sections: sectionFlags()}
	cmd := &cobra.Command{
		Use:   "ottla-compat",
		Short: "Check that a broker answers as Apache Kafka does",
		Long: "Check that a broker answers as Apache Kafka does. With no flags, it starts Ottla and runs everything:\n" +
			"the scenarios, the client libraries, franz-go's own tests, Kafka's tools, Ottla's commands and the applications.",
		Example: `  ottla-compat --quick
  ottla-compat --client 'sarama|kcat' --scenario '^fetch/'
  ottla-compat --bootstrap-server localhost:9092 --junit compat.xml`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	f := cmd.Flags()
	f.StringVar(&flags.bootstrap, "bootstrap-server", "", "check the broker at `HOST:PORT[,...]`, touching only topics and groups of the suite's own")
	f.BoolVar(&flags.kafka, "kafka", false, "check Apache Kafka, which proves the checks")
	f.IntVar(&flags.brokers, "brokers", 1, "the size of the cluster to start")
	f.StringVar(&flags.scenario, "scenario", "", "run the scenarios whose names match this `regexp`")
	f.StringVar(&flags.client, "client", "", "run the clients whose name and version match this `regexp`")
	f.StringVar(&flags.check, "client-check", "", "run the clients with only the checks whose names match this `regexp`")
	f.BoolVar(&flags.franz, "franz-go-tests", false, "run franz-go's own tests")
	f.BoolVar(&flags.quick, "quick", false, "run every scenario, and one client of each language")
	f.StringVar(&flags.junit, "junit", "", "write JUnit XML to `FILE`")
	f.StringVar(&flags.markdown, "markdown", "", "write Markdown to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("bootstrap-server", "kafka")
	cmd.MarkFlagsMutuallyExclusive("bootstrap-server", "brokers")
	cmd.MarkFlagsMutuallyExclusive("quick", "scenario")
	cmd.MarkFlagsMutuallyExclusive("quick", "client")
	cmd.MarkFlagsMutuallyExclusive("quick", "client-check")
	for i := range flags.sections {
		s := &flags.sections[i]
		f.StringVar(&s.pattern, s.flag, "", "run the "+s.what+" whose names match this `regexp`")
		cmd.MarkFlagsMutuallyExclusive("quick", s.flag)
	}
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command) error {
	suite, err := f.suite(cmd)
	if err != nil {
		return err
	}
	target, err := f.target(cmd)
	if err != nil {
		return err
	}
	bar := newProgress(cmd, suite.Steps())
	suite.Progress = func(name string) {
		bar.Describe(name)
		_ = bar.Add(1)
	}
	report, err := suite.Run(cmd.Context(), target)
	if err = errors.Join(err, target.Close()); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s%s\n", report.Markdown(), report.Totals())
	if err := f.write(report, target); err != nil {
		return err
	}
	switch {
	case report.Count(compat.Failed) > 0:
		return errors.New("some checks failed")
	case report.Count(compat.NotRun) > 0 && os.Getenv("CI") != "":
		return errors.New("some checks were not run")
	case report.Count(compat.Passed) == 0:
		return errors.New("no check passed")
	}
	return nil
}

func (f *runFlags) suite(cmd *cobra.Command) (suite *compat.Suite, err error) {
	chose := cmd.Flags().Changed
	choseClients := chose("client") || chose("client-check")
	everything := !f.quick && !f.franz && !chose("scenario") && !choseClients &&
		!slices.ContainsFunc(f.sections, func(s sectionFlag) bool { return chose(s.flag) })
	suite = &compat.Suite{FranzTests: everything || f.franz}
	for _, s := range f.sections {
		if everything || chose(s.flag) {
			chosen, err := choose(s.flag, s.pattern, s.all, func(c check.Check) string { return c.Name })
			if err != nil {
				return nil, err
			}
			suite.Sections = append(suite.Sections, check.Section{Title: s.title, Checks: chosen})
		}
	}
	if everything || f.quick || chose("scenario") {
		if suite.Scenarios, err = chooseScenarios(f.scenario); err != nil {
			return nil, err
		}
	}
	if everything || f.quick || choseClients {
		if suite.Clients, err = f.chooseClients(); err != nil {
			return nil, err
		}
	}
	if suite.FranzTests || len(suite.Clients) > 0 {
		suite.Checkout, err = findCheckout()
	}
	return suite, err
}

func (f *runFlags) chooseClients() ([]clients.Client, error) {
	checks, err := choose("client-check", f.check, clients.Checks(), func(name string) string { return name })
	if err != nil {
		return nil, err
	}
	if f.quick {
		checks = clients.QuickChecks()
	}
	var candidates []clients.Client
	for _, c := range clients.All() {
		if c.Quick || !f.quick {
			candidates = append(candidates, c.Only(checks))
		}
	}
	return choose("client", f.client, candidates, func(c clients.Client) string { return c.Name + " " + c.Version })
}

func chooseScenarios(pattern string) ([]scenarios.Scenario, error) {
	return choose("scenario", pattern, scenarios.All(), func(sc scenarios.Scenario) string { return sc.Name })
}

// choose refuses a pattern that matches nothing, which would pass for a success.
func choose[T any](flag, pattern string, all []T, name func(T) string) (chosen []T, err error) {
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	var names []string
	for _, item := range all {
		if names = append(names, name(item)); matcher.MatchString(name(item)) {
			chosen = append(chosen, item)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("--%s %q matches none of:\n  %s", flag, pattern, strings.Join(names, "\n  "))
	}
	return chosen, nil
}

func findCheckout() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, scenariosDir)); err == nil {
			return dir, nil
		} else if dir == filepath.Dir(dir) {
			break
		}
	}
	return "", errors.Join(err, errors.New("run this inside a checkout of Ottla; the clients and franz-go's tests need one"))
}

func (f *runFlags) target(cmd *cobra.Command) (*compat.Target, error) {
	switch {
	case cmd.Flags().Changed("bootstrap-server"):
		return compat.External(f.bootstrap), nil
	case f.brokers < 1:
		return nil, errors.New("--brokers must be at least 1")
	case f.kafka:
		return compat.StartKafka(cmd.Context(), f.brokers)
	}
	return compat.StartOttla(cmd.Context(), f.brokers, cmd.ErrOrStderr())
}

func (f *runFlags) write(report *compat.Report, target *compat.Target) (err error) {
	if f.markdown != "" {
		page := "# Compatibility\n\nWritten by `go run ./cmd/ottla-compat [--brokers N] --markdown FILE`.\n\n" + report.Markdown()
		if target.Broker == scenarios.Ottla {
			page += compat.Claims()
		}
		err = os.WriteFile(f.markdown, []byte(page), 0o644)
	}
	if f.junit != "" {
		data, encodeErr := report.JUnit()
		err = errors.Join(err, encodeErr, os.WriteFile(f.junit, data, 0o644))
	}
	return err
}
