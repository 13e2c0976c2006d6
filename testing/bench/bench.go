// Package bench measures a broker process beside bare loops that do the least
// that the same job can take. Figures are medians of alternating runs, and a
// server's CPU time is its own, apart from the client's. It needs Linux's /proc.
package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// Config says what to measure, and how much.
type Config struct {
	// Ottla is the broker's binary.
	Ottla string
	// Bare is the command that runs ServeBare, less its last argument, a directory.
	Bare []string
	// Dir is where servers keep their data while they run.
	Dir       string
	Runs      int
	Records   int // of 100 bytes, in each run
	BulkBytes int64
	// Progress is told what starts next.
	Progress func(load string)
}

// A Figure is one quantity, with a sample from each run.
type Figure struct {
	Name, Unit string
	Samples    []float64
}

// Results are figures in the order first measured.
type Results []*Figure

func (r *Results) add(name, unit string, sample float64) {
	i := slices.IndexFunc(*r, func(f *Figure) bool { return f.Name == name })
	if i < 0 {
		i, *r = len(*r), append(*r, &Figure{Name: name, Unit: unit})
	}
	(*r)[i].Samples = append((*r)[i].Samples, sample)
}

// WriteTable prints the figures as a Markdown table.
func (r Results) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	_, _ = fmt.Fprint(table, "| Figure\t| Median\t| Range\t| Unit\t|\n| ---\t| ---:\t| ---:\t| ---\t|\n")
	for _, f := range r {
		s := slices.Sorted(slices.Values(f.Samples))
		median := (s[(len(s)-1)/2] + s[len(s)/2]) / 2
		_, _ = fmt.Fprintf(table, "| %s\t| %s\t| %s to %s\t| %s\t|\n", f.Name, brief(median), brief(s[0]), brief(s[len(s)-1]), f.Unit)
	}
	return table.Flush()
}

// brief gives three significant digits, and no exponent.
func brief(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

type load struct {
	name string
	run  func(context.Context, *Config, *Results) error
}

var loads = []load{{"start and idle", startAndIdle}, {"small records", smallRecords}, {"bulk", bulk}}

// Steps is how often Run calls Progress.
func (c *Config) Steps() int { return len(loads) * (c.Runs + 1) }

// Run measures every load. The first run of each is left out: a virtual machine
// charges extra for memory that the page cache has not used yet.
func Run(ctx context.Context, c *Config) (Results, error) {
	var results Results
	for _, load := range loads {
		for run := range c.Runs + 1 {
			c.Progress(load.name)
			into := &results
			if run == 0 {
				into = new(Results)
			}
			if err := load.run(ctx, c, into); err != nil {
				return nil, fmt.Errorf("%s: %w", load.name, err)
			}
		}
	}
	return results, nil
}
