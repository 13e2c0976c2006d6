package migrate

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

func (p *project) lookup(name string) (string, bool) {
	if p.LookupEnv != nil {
		if value, ok := p.LookupEnv(name); ok {
			return value, true
		}
	}
	value, ok := p.dotEnv[name]
	return value, ok
}

var reference = regexp.MustCompile(`^\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(:?[-+?])?)`)

// expand replaces $VAR and ${VAR:-default} as Compose would. A reference with no value stays
// as it is written: it may have one when Compose runs, so it is neither empty nor a number.
func (p *project) expand(text string) string {
	before, _, found := strings.Cut(text, "$")
	if !found {
		return text
	}
	text = text[len(before):]
	m := reference.FindStringSubmatch(text)
	if m == nil || m[0] == "$$" {
		return before + "$" + p.expand(strings.TrimPrefix(text[1:], "$"))
	}
	end, argument := len(m[0]), ""
	if m[2] != "" {
		if end = closingBrace(text) + 1; end == 0 {
			return before + text
		}
		argument = text[len(m[0]) : end-1]
	}
	value, set := p.lookup(m[1] + m[2])
	set = set && (value != "" || !strings.HasPrefix(m[3], ":"))
	switch operator := strings.TrimPrefix(m[3], ":"); {
	case operator == "-" && !set, operator == "+" && set:
		value = p.expand(argument)
	case operator == "+":
		value = ""
	case !set:
		value = text[:end]
	}
	return before + value + p.expand(text[end:])
}

func closingBrace(text string) int {
	depth := 0
	for i, r := range text {
		switch r {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// escape keeps Compose from expanding a value that has been expanded.
func escape(value string) string { return strings.ReplaceAll(value, "$", "$$") }

var (
	envLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:'([^']*)'|"((?s:[^"\\]|\\.)*)"|(.*))`)
	comment = regexp.MustCompile(`[ \t]+#.*`)
)

// readEnvFile calls set for each variable of a file in the form of Compose's .env.
func (p *project) readEnvFile(name string, set func(name, value string)) error {
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.Dir, name)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n", `\$`, "$$")
	for _, m := range envLine.FindAllStringSubmatch(strings.TrimPrefix(string(content), "\ufeff"), -1) {
		set(m[1], m[2]+p.expand(unescape.Replace(m[3])+strings.TrimSpace(comment.ReplaceAllString(m[4], ""))))
	}
	return nil
}
