// Package audit holds Ottla to raising no diagnosis that a check did not cause on purpose.
//
// A diagnosis that names a topic, group or transactional id belongs to the check
// whose prefix that has. Any other may belong to any check that is running. Either
// way the check must have declared its kind. A Ledger may be used concurrently, and
// a nil one, for another broker, finds no fault.
package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ottla/ottla/broker"
)

// A Ledger compares the diagnoses of a run with what its checks declare.
type Ledger struct {
	mu     sync.Mutex
	checks []*account
	faults map[string]error // one for each kind and set of suspects
}

type account struct {
	ledger   *Ledger
	name     string
	prefixes []string
	running  bool
	caused   map[string]bool // has each kind that is declared
}

type accountKey struct{}

// Begin opens the account of a check, which must run with the returned context. If
// it passes, it must also have caused all that it declares, so that no declaration outlives its reason.
func (l *Ledger) Begin(ctx context.Context, name string) (_ context.Context, end func(passed bool)) {
	if l == nil {
		return ctx, func(bool) {}
	}
	a := &account{ledger: l, name: name, running: true, caused: map[string]bool{}}
	for _, kind := range declared(name) {
		a.caused[kind] = false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checks = append(l.checks, a)
	return context.WithValue(ctx, accountKey{}, a), func(passed bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		a.running = false
		for kind, caused := range a.caused {
			if passed && !caused {
				l.fault(kind+name, fmt.Errorf("%s declares the diagnosis %s, and did not cause it", name, kind))
			}
		}
	}
}

// Own says that the names with this prefix belong to the context's check.
func Own(ctx context.Context, prefix string) {
	if a, ok := ctx.Value(accountKey{}).(*account); ok {
		a.ledger.mu.Lock()
		defer a.ledger.mu.Unlock()
		a.prefixes = append(a.prefixes, prefix)
	}
}

// Revoking says that the context's check is about to take its user's rights away. A
// library that is still shutting down may be refused from then on.
func Revoking(ctx context.Context) {
	if a, ok := ctx.Value(accountKey{}).(*account); ok {
		a.ledger.mu.Lock()
		defer a.ledger.mu.Unlock()
		a.caused["refused-acl"] = true
	}
}

// Note is for broker.Options.Diagnosed.
func (l *Ledger) Note(d broker.Diagnosis) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kind, names := string(d.Kind), d.Topic+" "+d.Group+" "+d.TransactionalID
	suspects := slices.DeleteFunc(slices.Clone(l.checks), func(a *account) bool {
		return !slices.ContainsFunc(a.prefixes, func(prefix string) bool { return strings.Contains(names, prefix) })
	})
	if len(suspects) == 0 {
		suspects = slices.DeleteFunc(slices.Clone(l.checks), func(a *account) bool { return !a.running })
	}
	var during []string
	excused := false
	for _, a := range suspects {
		if _, isDeclared := a.caused[kind]; isDeclared {
			a.caused[kind], excused = true, true
		}
		during = append(during, a.name)
	}
	if !excused {
		l.fault(fmt.Sprint(kind, during), fmt.Errorf("the diagnosis %s was raised during %q, which did not declare it: %s", kind, during, d.Text))
	}
}

func (l *Ledger) fault(key string, err error) {
	if l.faults == nil {
		l.faults = map[string]error{}
	}
	if l.faults[key] == nil {
		l.faults[key] = err
	}
}

// Err returns every fault so far.
func (l *Ledger) Err() (err error) {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(l.faults)) {
		err = errors.Join(err, l.faults[key])
	}
	return err
}
