package diagnose

import (
	"regexp"
	"strconv"
	"strings"
)

// command always names the server, since the default may be another broker.
func command(name, server string) string {
	if server == "" {
		server = "HOST:PORT"
	}
	return "ottla " + name + " --bootstrap-server " + shellWord(server)
}

var bareWord = regexp.MustCompile(`^\w[\w.:@=,/-]*$`)

// shellWord makes a client's text safe in a command that somebody may paste. What shells would quote
// differently, a log would mangle, or the command would take for another name is left for them to fill in.
func shellWord(text string) string {
	isWildcard := text == "*" || strings.HasSuffix(text, ":*")
	switch {
	case len(text) > maxName, strings.Contains(text, "'"), strconv.Quote(text) != `"`+text+`"`, isWildcard, text != strings.TrimSpace(text):
		return "NAME"
	case bareWord.MatchString(text):
		return text
	}
	return "'" + text + "'"
}
