package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/broker/config"
)

func newCheckCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "check [server.properties]",
		Short: "Show what serve would make of the settings",
		Long: "Print each setting, where it came from, and whether it is applied, ignored or refused.\n" +
			"It takes the flags and the environment of serve, binds and creates nothing, and prints no secret.",
		Example: "  ottla check server.properties\n  docker compose run --rm kafka ottla check",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := flags.plan(cmd, args, os.Environ())
			text := describeFindings(p.Report)
			if err == nil {
				text += describePlan(p)
			}
			_, writeErr := io.WriteString(cmd.OutOrStdout(), text)
			return errors.Join(err, writeErr)
		},
	}
	flags.addTo(cmd)
	return cmd
}

func describeFindings(report config.Report) string {
	var text strings.Builder
	if dialect := report.Environment.Dialect; dialect != "" {
		fmt.Fprintf(&text, "The environment is read as the %s image reads it.\n\n", dialect)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range report.Findings {
		var details []string
		if f.Value != "" {
			details = append(details, "= "+f.Value)
		}
		if f.Note != "" {
			details = append(details, "("+f.Note+")")
		}
		_, _ = fmt.Fprintln(table, strings.TrimSpace(strings.Join([]string{string(f.Verdict), f.Key, f.Origin, strings.Join(details, " ")}, "\t")))
	}
	_ = table.Flush() // a Builder takes every write
	if len(report.Findings) > 0 {
		text.WriteString("\n")
	}
	return text.String()
}

func describePlan(p plan) string {
	cfg := p.Config
	text := fmt.Sprintf("Node: %d\nData directory: %s\n", cfg.NodeID, cfg.DataDir)
	address := func(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
	for _, l := range cfg.Listeners {
		text += fmt.Sprintf("Listener %s: %s on %s, advertised as %s\n",
			l.Name, cfg.Security.Listeners[l.Name].Protocol(), address(cmp.Or(l.Host, "*"), l.Port), address(l.AdvertisedHost, l.AdvertisedPort))
	}
	if cfg.Cluster != nil && cfg.Cluster.ControllerListener != nil {
		l := cfg.Cluster.ControllerListener
		text += fmt.Sprintf("Listener %s: %s on %s, for other nodes\n", l.Name, cfg.Security.Listeners[l.Name].Protocol(), address(cmp.Or(l.Host, "*"), l.Port))
	}
	for _, t := range p.topics {
		text += fmt.Sprintf("Topic %s: partitions=%d replicas=%d", t.Name,
			cmp.Or(max(t.Partitions, 0), cfg.NumPartitions), cmp.Or(max(t.Replicas, 0), cfg.DefaultReplicationFactor))
		if t.CleanupPolicy != "" {
			text += " cleanup.policy=" + t.CleanupPolicy
		}
		text += "\n"
	}
	if p.brokers == 1 {
		for _, warning := range cfg.ReplicaWarnings() {
			text += "Warning: " + warning + "\n"
		}
	}
	return text + "No mistakes.\n"
}
