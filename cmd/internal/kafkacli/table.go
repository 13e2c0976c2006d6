package kafkacli

import (
	"fmt"
	"strconv"
	"strings"
)

// A column is at least that wide, and grows with its cells.
type column struct {
	heading string
	width   int
	shown   bool
}

type table []column

// format takes a cell for each column, shown or not.
func (t table) format(rows [][]any) string {
	lines := make([][]string, len(rows)+1)
	for i, c := range t {
		if !c.shown {
			continue
		}
		cells := []string{c.heading}
		for _, row := range rows {
			cells = append(cells, fmt.Sprint(row[i]))
		}
		for _, cell := range cells {
			c.width = max(c.width, len(cell))
		}
		for line, cell := range cells {
			lines[line] = append(lines[line], fmt.Sprintf("%-*s", c.width, cell))
		}
	}
	var text strings.Builder
	for _, cells := range lines {
		text.WriteString(strings.TrimRight(strings.Join(cells, " "), " ") + "\n")
	}
	return text.String()
}

// orDash shows a number that is negative when there is none.
func orDash(n int64) string {
	if n < 0 {
		return "-"
	}
	return strconv.FormatInt(n, 10)
}
