package faultcli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ottla/ottla/testing/controls"
)

func describeState(state controls.State) string {
	var brokers, links []string
	for _, b := range state.Brokers {
		status := describeStatus(b)
		if b.Controller {
			status += ", controller"
		}
		brokers = append(brokers, fmt.Sprintf("%d\t%s\t%s", b.ID, printable(b.Address), status))
	}
	for _, link := range state.Links {
		peer, fault := allClients, "cut"
		if link.Peer != nil {
			peer = fmt.Sprint(*link.Peer)
		}
		if !link.Cut {
			fault = describeDelay(link.DelayMs)
		}
		links = append(links, fmt.Sprintf("%d %s\t%s", link.Broker, peer, fault))
	}
	tables := []string{table("BROKER\tADDRESS\tSTATUS", brokers), table("LINK\tFAULT", links), describeRules(state.Rules)}
	return strings.Join(slices.DeleteFunc(tables, func(text string) bool { return text == "" }), "\n")
}

func describeStatus(b controls.Broker) string {
	if b.Error != "" {
		return fmt.Sprintf("%s (%s)", b.Status, printable(b.Error))
	}
	return string(b.Status)
}

func describeRules(rules []controls.Rule) string {
	var rows []string
	for _, rule := range rules {
		action, fired := string(rule.Action), fmt.Sprint(rule.Fired)
		switch rule.Action {
		case controls.Fail:
			action = "fail " + string(rule.Error)
		case controls.Delay:
			action = describeDelay(rule.DelayMs)
		}
		if rule.Count != controls.Always {
			fired += fmt.Sprint(" of ", max(rule.Count, 1))
		}
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s", rule.ID, action, fired, describeRequests(rule)))
	}
	return table("RULE\tACTION\tFIRED\tREQUESTS", rows)
}

func describeRequests(rule controls.Rule) string {
	text := rule.API
	if rule.Broker != nil {
		text += fmt.Sprint(" broker=", *rule.Broker)
	}
	for _, only := range [][2]string{{"topic", rule.Topic}, {"group", rule.Group}, {"client-id", rule.ClientID}} {
		if only[1] != "" {
			text += " " + only[0] + "=" + printable(only[1])
		}
	}
	return text
}

func describeDelay(ms int64) string { return fmt.Sprint("delay ", time.Duration(ms)*time.Millisecond) }

// table aligns cells that tabs divide. It is empty without rows.
func table(head string, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, head+"\n"+strings.Join(rows, "\n"))
	_ = w.Flush() // a Builder cannot fail
	return text.String()
}

// printable quotes text that could steer a terminal, or break a table.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
