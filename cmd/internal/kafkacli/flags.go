package kafkacli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// A flag is declared as "name", or as "name VALUE". A value in brackets may be left out,
// one that ends in "..." may be repeated, and N is a whole number. The help
// "=other" makes it an old name of that flag, and "!reason" refuses it.
type flag struct{ spec, help string }

func (f flag) name() string  { name, _, _ := strings.Cut(f.spec, " "); return name }
func (f flag) value() string { _, value, _ := strings.Cut(f.spec, " "); return value }

func (f flag) declare(cmd *cobra.Command) {
	switch {
	case f.help[0] == '=' || f.help[0] == '!':
	case f.value() == "":
		cmd.Flags().Bool(f.name(), false, f.help)
	default:
		cmd.Flags().String(f.name(), "", strings.Replace(f.help, "%", "`"+strings.TrimSuffix(f.value(), "...")+"`", 1))
	}
}

// withConnection adds the flags that every tool has.
func withConnection(own ...flag) []flag {
	return append(own,
		flag{"bootstrap-server HOST:PORT", "the brokers to ask first, as % with commas between (default " + localBroker + ")"},
		flag{"command-config FILE", "a % of a Java client's settings, for TLS and SASL"},
		flag{"zookeeper HOST:PORT", "stands for the local broker; % is never contacted"},
		flag{"bootstrap-controller HOST:PORT", "!use --bootstrap-server"},
		flag{"version", "print the version of Kafka's tool that this follows"})
}

// options are the flags that were given, by their present names.
type options struct {
	values   map[string][]string
	order    []string
	operands []string
}

// parse reads as Kafka's tools do: one dash or two, and any unambiguous start of a name.
func (t tool) parse(args []string) (options, error) {
	o := options{values: map[string][]string{}}
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			o.operands = append(o.operands, args[i])
			continue
		}
		written, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		f, err := t.find(written)
		if err != nil {
			return o, err
		}
		optional := strings.HasPrefix(f.value(), "[")
		switch more := i+1 < len(args); {
		case f.value() == "" && joined:
			return o, usagef("Option %s takes no argument", f.name())
		case f.value() == "" || joined || optional && (!more || strings.HasPrefix(args[i+1], "-")):
		case !more:
			return o, usagef("Option %s requires an argument", f.name())
		default:
			i++
			value = args[i]
		}
		if err := o.add(f, value); err != nil {
			return o, err
		}
	}
	if len(o.operands) > len(t.operands) {
		return o, usagef("The argument %q belongs to no option", withoutSecrets(o.operands[len(t.operands):][:1]))
	} else if len(o.operands) < len(t.operands) && !o.has("version") {
		return o, usagef("Missing required argument %s", t.operands[len(o.operands)])
	}
	return o, nil
}

func (o *options) add(f flag, value string) error {
	if _, err := strconv.ParseInt(value, 10, 64); f.value() == "N" && err != nil {
		return usagef("Cannot parse argument '%s' of option %s", value, f.name())
	}
	if o.has(f.name()) && f.value() != "" && !strings.HasSuffix(f.value(), "...") {
		return usagef("Found multiple arguments for option %s, but you asked for only one", f.name())
	}
	o.values[f.name()], o.order = append(o.values[f.name()], value), append(o.order, f.name())
	return nil
}

func (t tool) find(written string) (flag, error) {
	var names []string
	var found flag
	for _, f := range append(slices.Clip(t.flags), flag{"help", "help"}) {
		if f.name() == written {
			names, found = []string{written}, f
			break
		} else if written != "" && strings.HasPrefix(f.name(), written) && (f.help[0] != '!' || len(names) == 0) {
			if len(names) == 1 && found.help[0] == '!' { // a refused flag makes no other ambiguous
				names = nil
			}
			names, found = append(names, f.name()), f
		}
	}
	switch {
	case len(names) == 0:
		return found, usagef("%s is not a recognized option", written)
	case len(names) > 1:
		return found, usagef("%s could be any of %s", written, dashed(names))
	case found.help[0] == '!':
		return found, usagef("--%s is not supported: %s", found.name(), found.help[1:])
	case found.help[0] == '=':
		return t.find(found.help[1:])
	}
	return found, nil
}

func (o options) has(name string) bool       { return len(o.values[name]) > 0 }
func (o options) texts(name string) []string { return o.values[name] }

func (o options) text(name string) string {
	if !o.has(name) {
		return ""
	}
	return o.values[name][0]
}

// number is for a flag whose value is N.
func (o options) number(name string, unset int64) int64 {
	if n, err := strconv.ParseInt(o.text(name), 10, 64); err == nil {
		return n
	}
	return unset
}

func (o options) among(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !o.has(name) })
}

func (o options) require(name string) error {
	if !o.has(name) {
		return usagef("Missing required argument \"[%s]\"", name)
	}
	return nil
}

// exclude refuses a flag beside any of the others.
func (o options) exclude(name string, others ...string) error {
	if given := o.among(others...); o.has(name) && len(given) > 0 {
		return usagef("Option \"[%s]\" can't be used with option \"[%s]\"", name, given[0])
	}
	return nil
}

// properties reads the file that one flag names, and over it the KEY=VALUE of another.
func (o options) properties(fileFlag, pairsFlag string) (properties, error) {
	p, err := readProperties(o.text(fileFlag))
	if err != nil {
		return nil, rejection{err}
	}
	for _, pair := range o.texts(pairsFlag) {
		key, value, _ := strings.Cut(pair, "=")
		p[key] = value
	}
	return p, nil
}

func dashed(names []string) string { return "--" + strings.Join(names, ", --") }

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A rejection is bad input that ends any tool with its message and status 1.
type rejection struct{ error }

func rejectf(format string, args ...any) error { return rejection{fmt.Errorf(format, args...)} }
