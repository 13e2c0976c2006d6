package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// PrincipalRules turn a certificate's subject into a user's name (KIP-371).
type PrincipalRules []principalRule

type principalRule struct {
	// whole decides whether the rule applies, and parts finds what is replaced. Both are nil for DEFAULT.
	whole, parts *regexp.Regexp
	replacement  string
	letterCase   string
}

const ruleSyntax = `^(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,[\s,]*|$)`

func parsePrincipalRules(text string) (rules PrincipalRules, err error) {
	syntax := regexp.MustCompile(ruleSyntax)
	for text != "" {
		match := syntax.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("%q must start with DEFAULT or RULE:PATTERN/REPLACEMENT/", text)
		}
		r := principalRule{letterCase: match[3]}
		if strings.HasPrefix(text, "RULE:") {
			if r.parts, err = regexp.Compile(match[1]); err == nil {
				r.whole, err = regexp.Compile("^(?:" + match[1] + ")$")
			}
			if err != nil {
				return nil, fmt.Errorf("%w; patterns have RE2's syntax", err)
			}
			r.replacement = goReplacement(match[2], r.parts.NumSubexp())
		}
		rules, text = append(rules, r), text[len(match[0]):]
	}
	return rules, nil
}

// goReplacement translates Java's, where a reference takes as many digits as name
// a group, and Kafka leaves one that names none as it is.
func goReplacement(java string, groups int) string {
	return regexp.MustCompile(`\\.|\$\d+`).ReplaceAllStringFunc(java, func(token string) string {
		for end := len(token); token[0] == '$' && end > 1; end-- {
			if n, err := strconv.Atoi(token[1:end]); err == nil && n <= groups {
				return fmt.Sprintf("${%d}%s", n, token[end:])
			}
		}
		return strings.ReplaceAll(strings.TrimPrefix(token, `\`), "$", "$$")
	})
}

// Name applies the first rule that matches the subject, if any does.
func (rules PrincipalRules) Name(subject string) (string, bool) {
	for _, r := range rules {
		if r.whole == nil {
			return subject, true
		}
		if !r.whole.MatchString(subject) {
			continue
		}
		switch name := r.parts.ReplaceAllString(subject, r.replacement); r.letterCase {
		case "L":
			return strings.ToLower(name), true
		case "U":
			return strings.ToUpper(name), true
		default:
			return name, true
		}
	}
	return "", false
}
