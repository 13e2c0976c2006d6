package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// alterBroker answers a bad value with INVALID_REQUEST, as Kafka does for brokers alone.
func (c *Config) alterBroker(current map[string]string, change protocol.ConfigChange) (map[string]string, error) {
	next, err := applyEdits(brokerDefinitions, current, change)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if err := checkDynamic(name, next[name]); err != nil {
			return nil, protocol.Errorf(kerr.InvalidRequest, "%w", err)
		}
	}
	before, after := layers{cluster: current}, layers{cluster: next}
	if change.Name != "" {
		before, after = layers{c.dynamic.cluster, current}, layers{c.dynamic.cluster, next}
	}
	if err := checkTransition(c.with(before).values, c.with(after).values); err != nil {
		return nil, protocol.Errorf(kerr.InvalidRequest, "%w", err)
	}
	if err := checkMinISR(change, next); err != nil {
		return nil, err
	}
	// A client that replaces the cluster's settings has to repeat this one as it was
	// shown. That must not cost topics of three replicas their default of 2.
	if _, set := current[minISR]; change.Replace && !set && next[minISR] == c.clusterMinISR().Value {
		delete(next, minISR)
	}
	for _, name := range undeclared(next) {
		next[name] = "" // nothing reads or shows the value, which may be a secret
	}
	return next, nil
}

// checkDynamic lets an unknown name through, which Kafka keeps for its plugins.
func checkDynamic(name, written string) error {
	d := definitionOf(name)
	switch feature := missingSecurity(name, "on"); {
	case feature != "":
		return fmt.Errorf("%s: Ottla has no %s", name, feature)
	case d == nil && (matches(name, unenforcedSettings...) || matches(name, irrelevantSettings...) || strings.HasPrefix(name, "listener.name.")):
		return fmt.Errorf("%s has no effect in Ottla, and cannot be changed", name)
	case d == nil:
		return nil
	case !d.is(dynamic) || d.is(bound) || d.name != name:
		return protocol.Errorf(kerr.InvalidRequest, "Cannot update these configs dynamically: [%s]", name)
	}
	if _, err := d.parse(written); err != nil {
		return errors.New(d.refusal(written))
	}
	return nil
}

// checkMinISR keeps min.insync.replicas the same on every broker (KIP-966).
func checkMinISR(change protocol.ConfigChange, next map[string]string) error {
	named := slices.ContainsFunc(change.Edits, func(edit protocol.ConfigEdit) bool { return edit.Name == minISR })
	_, set := next[minISR]
	switch {
	case change.Name != "" && named:
		return protocol.Errorf(kerr.InvalidConfig, "Broker-level %s cannot be altered while ELR is enabled.", minISR)
	case change.Name == "" && !set && (named || change.Replace):
		return protocol.Errorf(kerr.InvalidConfig, "Cluster-level %s cannot be removed while ELR is enabled.", minISR)
	}
	return nil
}

// checkTransition has Kafka's rules that look at more than one value.
func checkTransition(before, after values) error {
	if after.has("log.retention.ms") && after.number("log.retention.ms") == 0 {
		return errors.New("log.retention.ms must not be 0; use -1 for no limit")
	}
	for _, name := range slices.Sorted(maps.Keys(brokerDefinitions)) {
		if from, to := before.number(name), after.number(name); brokerDefinitions[name].is(gradual) && (to < from/2 || to > from*2) {
			return fmt.Errorf("%s is %d, and one change may at most halve or double it", name, from)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groupBounds)) {
		b := groupBounds[name]
		if n := after.number(b.def); n != before.number(b.def) && (n < after.number(b.low) || n > after.number(b.high)) {
			return fmt.Errorf("%s must be from %s to %s", b.def, after.text(b.low), after.text(b.high))
		}
	}
	if checkAllTiers(before) == nil { // a broker may start otherwise, which must not block every change
		return checkAllTiers(after)
	}
	return nil
}

func checkAllTiers(v values) error {
	retentionMs := v.millis(v.firstGiven(family("log.retention.ms")...))
	return cmp.Or(checkTiers(v, "ms", retentionMs), checkTiers(v, "bytes", v.number("log.retention.bytes")))
}

// checkTiers orders the limits of tiered storage in one unit. A local limit of -2
// is the overall one, and any other negative limit is none.
func checkTiers(v values, unit string, overall int64) error {
	localKey, lagKey := "log.local.retention."+unit, "log.remote.copy.lag."+unit
	local := v.number(localKey)
	if local == -2 {
		local = overall
	}
	switch {
	case overall >= 0 && (local < 0 || local > overall):
		return fmt.Errorf("%s must be within the %d of log.retention.%s", localKey, overall, unit)
	case local >= 0 && v.number(lagKey) > local:
		return fmt.Errorf("%s must be within the %d of %s", lagKey, local, localKey)
	}
	return nil
}
