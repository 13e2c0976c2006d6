package bench

import (
	"fmt"
	"slices"
)

// Results are one load's figures, in the order first measured.
type Results struct {
	Load       string
	contenders []*contender
	figures    []*figure
	targets    []target
}

// A figure is one quantity, with each contender's sample from each run.
type figure struct {
	name, unit string
	samples    map[*contender][]float64
}

func (r *Results) find(name string) *figure {
	if i := slices.IndexFunc(r.figures, func(f *figure) bool { return f.name == name }); i >= 0 {
		return r.figures[i]
	}
	return nil
}

func (r *Results) add(name, unit string, who *contender, sample float64) {
	f := r.find(name)
	if f == nil {
		f = &figure{name, unit, map[*contender][]float64{}}
		r.figures = append(r.figures, f)
	}
	if !slices.Contains(r.contenders, who) {
		r.contenders = append(r.contenders, who)
	}
	f.samples[who] = append(f.samples[who], sample)
}

// A target is a figure of Ottla's, as it is or divided by another, with any bound that it should keep.
type target struct {
	figure string
	of     *contender
	// The divisor is over's sample of overFigure. Either one defaults to the dividend's.
	over       *contender
	overFigure string

	atLeast, atMost float64
}

// values pairs samples of the same run, which were taken close in time. It is empty if one side did not run.
func (r *Results) values(t target) (values []float64) {
	dividend := r.find(t.figure)
	if dividend == nil {
		return nil
	} else if t.over == nil && t.overFigure == "" {
		return dividend.samples[t.of]
	}
	divisor, over := dividend, t.over
	if t.overFigure != "" {
		divisor = r.find(t.overFigure)
	}
	if over == nil {
		over = t.of
	}
	for i := range min(len(dividend.samples[t.of]), len(divisor.samples[over])) {
		values = append(values, dividend.samples[t.of][i]/divisor.samples[over][i])
	}
	return values
}

// judge returns the bound in words, and whether the value keeps it.
func (t target) judge(value float64) (bound, met string) {
	verdict := map[bool]string{true: "yes", false: "**no**"}
	switch {
	case t.atLeast > 0:
		return "≥ " + brief(t.atLeast), verdict[value >= t.atLeast]
	case t.atMost > 0:
		return "≤ " + brief(t.atMost), verdict[value <= t.atMost]
	}
	return "", ""
}

// likeForLike holds a figure to one bound at each durability, and also shows default against default.
func likeForLike(figure string, atLeast, atMost float64) []target {
	return []target{
		{figure: figure, of: ottlaUnsynced, over: kafka, atLeast: atLeast, atMost: atMost},
		{figure: figure, of: ottla, over: kafkaSynced, atLeast: atLeast, atMost: atMost},
		{figure: figure, of: ottla, over: kafka},
	}
}

func median(samples []float64) float64 {
	s := slices.Sorted(slices.Values(samples))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}

// brief gives three significant digits, and no exponent.
func brief(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

// spread gives the median and the range.
func spread(samples []float64) string {
	switch len(samples) {
	case 0:
		return ""
	case 1:
		return brief(samples[0])
	}
	return fmt.Sprintf("%s (%s–%s)", brief(median(samples)), brief(slices.Min(samples)), brief(slices.Max(samples)))
}
