package group

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestAnExpressionCompilesAtABoundedCost(t *testing.T) {
	var names []string
	for i := range 1400 {
		names = append(names, fmt.Sprintf(`%d\.orders\.[a-z]{1,9}`, i))
	}
	for name, test := range map[string]struct {
		expression string
		want       error
	}{
		"a long list of names": {strings.Join(names, "|"), nil},
		"a few classes":        {`\pL+\PN|é`, nil},
		"repetitions":          {strings.Repeat("a{1000}", 3000), kerr.InvalidRegularExpression},
		"classes":              {strings.Repeat(`\pL`, 101), kerr.InvalidRegularExpression},
		"ranges to fold":       {"(?i)" + strings.Repeat(`[B-\x{1e942}]`, 51) + strings.Repeat("[B-\U0001e942]", 50), kerr.InvalidRegularExpression},
	} {
		if _, err := compileRegex(test.expression); !errors.Is(err, test.want) {
			t.Errorf("%s: %v, want %v", name, err, test.want)
		}
	}
}
