package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Setting is one key and value, as the user wrote them.
type Setting struct {
	Key, Value string
	Origin     string // the file or flag that gave it, for messages
}

func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(raw))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%q is not a text file; name one saved as UTF-8", path)
	}
	return text, nil
}

// ReadFile reads a file in Java's properties syntax.
func ReadFile(path string) ([]Setting, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the properties file: %w", err)
	}

	// The parser ends a continued line at the LF of a CRLF, and rejects a
	// backslash that is the file's last byte. Java does neither.
	text = strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(text))
	if err != nil {
		// The parser's message quotes the line, which may hold a secret.
		var line int
		_, _ = fmt.Sscanf(err.Error(), "properties: Line %d:", &line)
		return nil, fmt.Errorf(`%q, line %d: expected key=value; write a backslash as \\, or use / in paths`, path, line)
	}

	settings := make([]Setting, 0, parsed.Len())
	for _, key := range parsed.Keys() {
		value, _ := parsed.Get(key)
		settings = append(settings, Setting{key, value, path})
	}
	return settings, nil
}
