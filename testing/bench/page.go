package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Markdown returns a table of the figures, and one of their ratios and targets.
func (r *Results) Markdown() string {
	head, rule := []string{"Figure"}, []string{"---"}
	for _, who := range r.contenders {
		head, rule = append(head, who.name), append(rule, "---:")
	}
	var text strings.Builder
	text.WriteString(row(head...) + row(rule...))
	for _, f := range r.figures {
		cells := []string{f.name + " (" + f.unit + ")"}
		for _, who := range r.contenders {
			cells = append(cells, spread(f.samples[who]))
		}
		text.WriteString(row(cells...))
	}
	heading := "\n" + row("Figure", "Of", "Measured", "Target", "Met") + row("---", "---", "---:", "---:", "---")
	for _, t := range r.targets {
		values := r.values(t)
		if len(values) == 0 {
			continue
		}
		name, of := t.figure, t.of.name
		if t.overFigure != "" {
			name += " ÷ " + t.overFigure
		}
		if t.over != nil {
			of += " ÷ " + t.over.name
		}
		bound, met := t.judge(median(values))
		text.WriteString(heading + row(name, of, spread(values), bound, met))
		heading = ""
	}
	return text.String()
}

// WriteInto replaces the load's tables in a Markdown page, where two comments
// mark their place, and puts its chart into a folder beside the page.
func (r *Results) WriteInto(page string) error {
	old, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	opening, closing := "<!-- "+r.Load+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(string(old), opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		return fmt.Errorf("%s has no place for the load: add the lines %q and %q", page, strings.TrimSpace(opening), closing)
	}
	section := r.Markdown()
	if chart := r.chart(); chart != "" {
		section += fmt.Sprintf("\n![The medians of this table, as bars](charts/%s.svg)\n", r.Load)
		charts := filepath.Join(filepath.Dir(page), "charts")
		err = errors.Join(os.MkdirAll(charts, 0o755), os.WriteFile(filepath.Join(charts, r.Load+".svg"), []byte(chart), 0o644))
	}
	return errors.Join(err, os.WriteFile(page, []byte(before+opening+section+closing+after), 0o644))
}
