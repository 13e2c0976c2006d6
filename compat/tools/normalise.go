package tools

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	stackFrame   = regexp.MustCompile(`(?m)^\t+(at |\.\.\. \d+ more).*\n`)
	address      = regexp.MustCompile(`\b(\d+\.\d+\.\d+\.\d+(:\d+)?|localhost:\d+)`)
	memberSuffix = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	topicID      = regexp.MustCompile(`(TopicId: |"topicId":")[\w-]{22}`)
	milliseconds = regexp.MustCompile(`\b\d{13}\b`)
	// Kafka's tool repeats a password with its arguments, and Ottla's hides it.
	password = regexp.MustCompile(`(with args '.*?password=)[^ ']*`)
	padding  = regexp.MustCompile(`[ \t]+`)
)

// normalise replaces what differs between any two runs, even on the same broker.
func (s *shell) normalise(output string, filters []filter) string {
	output = strings.NewReplacer("\r\n", "\n", s.Prefix(), "~", s.ClusterID(), "<cluster>").Replace(output)
	return normalise(output, time.Now(), filters)
}

func normalise(output string, now time.Time, filters []filter) string {
	output = stackFrame.ReplaceAllString(output, "")
	output = address.ReplaceAllString(output, "<address>")
	output = password.ReplaceAllString(output, "${1}[hidden]")
	output = memberSuffix.ReplaceAllString(output, "<uuid>")
	output = topicID.ReplaceAllStringFunc(output, func(field string) string {
		const absent = "AAAAAAAAAAAAAAAAAAAAAA"
		if strings.HasSuffix(field, absent) {
			return field
		}
		return field[:len(field)-len(absent)] + "<id>"
	})
	output = milliseconds.ReplaceAllStringFunc(output, func(digits string) string {
		if ms, _ := strconv.ParseInt(digits, 10, 64); now.Sub(time.UnixMilli(ms)).Abs() < time.Hour {
			return "<now>"
		}
		return digits
	})
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	for _, f := range filters {
		lines = f(lines)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(padding.ReplaceAllString(strings.TrimRight(line, " \t"), " ") + "\n")
	}
	return text.String()
}

// A filter normalises what must differ in the output of one command.
type filter func(lines []string) []string

// sorted is for lines that a tool prints in the order of a hash table.
func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

// sortedMatches is sorted for the items of a list within a line.
func sortedMatches(pattern string) filter {
	item := regexp.MustCompile(pattern)
	return func(lines []string) []string {
		for i, line := range lines {
			items := sorted(item.FindAllString(line, -1))
			lines[i] = item.ReplaceAllStringFunc(line, func(string) (next string) {
				next, items = items[0], items[1:]
				return next
			})
		}
		return lines
	}
}

// only keeps the lines that match.
func only(pattern string) filter {
	wanted := regexp.MustCompile(pattern)
	return func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return !wanted.MatchString(line) })
	}
}

func replace(pattern, with string) filter {
	found := regexp.MustCompile(pattern)
	return func(lines []string) []string {
		for i, line := range lines {
			lines[i] = found.ReplaceAllString(line, with)
		}
		return lines
	}
}

// fields hides the numbers that follow these names. Like columns, it leaves -1, which says that there is none.
func fields(names ...string) filter {
	return replace(`\b((?:`+strings.Join(names, "|")+`)"?: *)\d+`, "${1}<n>")
}

// columns hides the numbers under these headings, in a table with tabs between its cells.
func columns(headings ...string) filter {
	number := regexp.MustCompile(`^\d+ *`) // its padding would show its width to a sort
	return func(lines []string) []string {
		for row := 1; row < len(lines); row++ {
			cells := strings.Split(lines[row], "\t")
			for i, heading := range strings.Split(lines[0], "\t") {
				if i < len(cells) && slices.Contains(headings, strings.TrimSpace(heading)) {
					cells[i] = number.ReplaceAllString(cells[i], "<n>")
				}
			}
			lines[row] = strings.Join(cells, "\t")
		}
		return lines
	}
}
