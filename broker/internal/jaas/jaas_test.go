package jaas

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const sample = `// users
KafkaServer {
	a.Plain required /* two
	lines */ username=admin user_admin="x=y;z" user_b='it\'s \\ \101\t' "user_c@d"="//é";
	a.Scram OPTIONAL pin=1234;
};
"inside.KafkaServer" { };
`

func TestFile(t *testing.T) {
	want := map[string][]Module{
		"KafkaServer": {
			{"a.Plain", map[string]string{"username": "admin", "user_admin": "x=y;z", "user_b": "it's \\ A\t", "user_c@d": "//é"}},
			{"a.Scram", map[string]string{"pin": "1234"}},
		},
		"inside.KafkaServer": nil,
	}
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		got, err := ParseFile(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestMistakesGiveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"S {\nM required a=\"b\"\n};": `line 3: expected name="value", or the semicolon`,
		"S {\nM required a=\"b;\n};":  "line 2: expected the end of a quoted value",
		"S {\nM a=\"b\";\n};":         "line 2: expected the word required",
		"S { M required a=; };":       "line 1: expected a value",
		"S { M required a=b@c; };":    `line 1: expected name="value"`,
		"S { M required; }":           "line 1: expected a semicolon after",
		"S { M required;":             "line 1: expected a login module's class",
		"S {};\nS {};":                "line 2: expected a section whose name",
		"# a comment\nS {};":          "line 1: expected // to start a comment",
		"S {}; /* never closed":       "line 1: expected the end of",
	} {
		if _, err := ParseFile(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := ParseEntry("M required; N required;"); err == nil {
		t.Error("an entry may have two modules")
	}
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text) + `"`
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(`M required a="\7\377\400" b='c';`)
	ownWords := regexp.MustCompile(`^line \d+: expected [ -~]{1,70}$`)
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "hunter2"
		_, fileErr := ParseFile(text + secret)
		_, entryErr := ParseEntry(text)
		_, _ = ParseFile(text)
		for _, err := range []error{fileErr, entryErr} {
			if err != nil && (!ownWords.MatchString(err.Error()) || strings.Contains(err.Error(), secret)) {
				t.Errorf("the error %q quotes the text", err)
			}
		}
		if m, err := ParseEntry(fmt.Sprintf("M required password=%s;", quote(text))); err != nil || m.Options["password"] != text {
			t.Errorf("as a password, it reads as %q, %v", m.Options["password"], err)
		}
	})
}
