package bench

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	panelWidth = 420
	labelWidth = 110
	barWidth   = 240
	lineHeight = 18
	margin     = 12
)

// chart draws, two abreast, each figure that a target compares between contenders. It is empty if there is none.
func (r *Results) chart() string {
	var panels strings.Builder
	count, panelHeight := 0, (len(r.contenders)+2)*lineHeight
	for _, f := range r.figures {
		if len(f.samples) > 1 && slices.ContainsFunc(r.targets, func(t target) bool { return t.figure == f.name && t.over != nil }) {
			fmt.Fprintf(&panels, "<g transform=\"translate(%d %d)\">\n%s</g>\n", margin+count%2*panelWidth, margin+count/2*panelHeight, r.panel(f))
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, 2*margin+min(count, 2)*panelWidth, margin+(count+1)/2*panelHeight, panels.String())
}

// panel has a bar from zero for each median, and a line for its range.
func (r *Results) panel(f *figure) string {
	var longest float64
	for _, samples := range f.samples {
		longest = max(longest, slices.Max(samples))
	}
	x := func(value float64) float64 { return labelWidth + value/longest*barWidth }
	var svg strings.Builder
	fmt.Fprintf(&svg, "<text y=\"12\" font-weight=\"bold\">%s</text>\n", html.EscapeString(f.name+" ("+f.unit+")"))
	for i, who := range r.contenders {
		samples, y := f.samples[who], (i+1)*lineHeight
		if len(samples) == 0 {
			continue
		}
		middle, high := median(samples), x(slices.Max(samples))
		fmt.Fprintf(&svg, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/>`,
			y+12, html.EscapeString(who.name), labelWidth, y+1, x(middle)-labelWidth, who.colour)
		fmt.Fprintf(&svg, "<path d=\"M%.1f %dH%.1f\" stroke=\"black\"/><text x=\"%.1f\" y=\"%d\">%s</text>\n",
			x(slices.Min(samples)), y+8, high, high+4, y+12, brief(middle))
	}
	return svg.String()
}
