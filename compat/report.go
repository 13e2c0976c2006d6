package compat

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Report is what a run of the suite found.
type Report struct {
	Target  string
	Results []Result
}

// Count returns the number of results with any of these statuses.
func (r *Report) Count(statuses ...Status) (n int) {
	for _, result := range r.Results {
		if slices.Contains(statuses, result.Status) {
			n++
		}
	}
	return n
}

// sections are in the order in which they ran.
func (r *Report) sections() (names []string) {
	for _, result := range r.Results {
		names = append(names, result.Section)
	}
	return slices.Compact(names)
}

func (r *Report) section(name string) *Report {
	return &Report{r.Target, slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return result.Section != name })}
}

// Totals is one line that sums the report up.
func (r *Report) Totals() string {
	totals := fmt.Sprintf("%d passed, %d failed, %d skipped", r.Count(Passed), r.Count(Failed), r.Count(Skipped, Refused))
	if n := r.Count(Missed); n > 0 {
		totals += fmt.Sprintf(", %d missed", n)
	}
	if n := r.Count(NotRun); n > 0 {
		totals += fmt.Sprintf(", %d not run", n)
	}
	return totals
}

// Markdown gives the report in a form that also reads well in a terminal.
func (r *Report) Markdown() string {
	var text strings.Builder
	for _, name := range r.sections() {
		section := r.section(name)
		fmt.Fprintf(&text, "## %s\n\nOn %s: %s.\n\n", name, r.Target, section.Totals())
		switch name {
		case Scenarios, FranzTests: // too many to list
		case Clients:
			text.WriteString(section.matrix() + "`-`: the library lacks the feature, or the check would leave a trace on your own broker. " +
				"`†`, `refused`: Apache Kafka 4 refuses this old client's request. `missed`: Ottla does not diagnose this client.\n\n")
		case ConsumerGroups, ShareGroups:
			text.WriteString(section.matrix())
		default:
			text.WriteString(section.list())
		}
		text.WriteString(section.exceptions())
	}
	return text.String()
}

func (r *Report) list() string {
	rows := [][]string{{"Check", "Result"}}
	for _, result := range r.Results {
		rows = append(rows, []string{result.Name, string(result.Status)})
	}
	return table(rows) + "\n"
}

func (r *Report) matrix() string {
	rows := [][]string{{"Client"}}
	for _, result := range r.Results {
		if rows[len(rows)-1][0] != result.Name {
			rows = append(rows, []string{result.Name})
		}
		if len(rows) == 2 {
			rows[0] = append(rows[0], result.Check)
		}
		cell := string(result.Status)
		if result.Status == Skipped {
			cell = "-"
		} else if result.KafkaRefuses && result.Status == Passed {
			cell += " †"
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], cell)
	}
	return table(rows) + "\n"
}

// exceptions explains what did not pass, apart from what the matrix says in full.
func (r *Report) exceptions() string {
	var list, failures string
	for _, result := range r.Results {
		line := fmt.Sprintf("- %s: %s, %s\n", result.Name, result.Status, result.Detail)
		switch {
		case result.Status == Failed:
			detail := strings.ReplaceAll(strings.TrimSpace(result.Detail), "\n", "\n    ")
			failures += fmt.Sprintf("%s %s:\n\n    %s\n\n", Failed, result.title(), detail)
		case result.Status == Missed:
			list += fmt.Sprintf("- %s: %s, as %s\n", result.title(), Missed, result.Detail)
		case result.Status == NotRun && !strings.Contains(list, line), result.Status == Skipped && result.Check == "":
			list += strings.Replace(line, ", \n", "\n", 1)
		}
	}
	if list != "" {
		list += "\n"
	}
	return list + failures
}

func (r Result) title() string { return strings.TrimSpace(r.Name + " " + r.Check) }

// table lays rows out under the first.
func table(rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		_, _ = fmt.Fprintf(columns, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = columns.Flush()
	return text.String()
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Seconds string  `xml:"time,attr"`
	Failure *string `xml:"failure"`
	Error   *string `xml:"error"`
	Skipped *string `xml:"skipped"`
}

// JUnit gives the report as JUnit XML, where what was not run is an error.
func (r *Report) JUnit() ([]byte, error) {
	suite := junitSuite{Name: r.Target, Tests: len(r.Results), Failures: r.Count(Failed), Errors: r.Count(NotRun), Skipped: r.Count(Skipped, Refused, Missed)}
	for _, result := range r.Results {
		c := junitCase{Class: result.Section, Name: result.title(), Seconds: fmt.Sprintf("%.3f", result.Elapsed.Seconds())}
		switch result.Status {
		case Failed:
			c.Failure = &result.Detail
		case NotRun:
			c.Error = &result.Detail
		case Skipped, Refused, Missed:
			c.Skipped = &result.Detail
		}
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	return append([]byte(xml.Header), data...), err
}
