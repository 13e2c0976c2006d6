package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server.properties")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadFileHoweverItWasSaved(t *testing.T) {
	const clean = "node.id : 4\n! note\nlisteners = A://:1,\\\n    B://:2\nbroker.rack Zürich\nlog.dirs=${HOME}/a\\:b\nnode.id=5\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"byte order mark":  "\ufeff" + clean,
		"UTF-16":           utf16,
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"final backslash":  strings.TrimSuffix(clean, "\n") + `\`,
	} {
		path := writeFile(t, text)
		got, err := ReadFile(path)
		want := []Setting{{"node.id", "5", path}, {"listeners", "A://:1,B://:2", path}, {"broker.rack", "Zürich", path}, {"log.dirs", "${HOME}/a:b", path}}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, difference:\n%s", name, err, diff)
		}
	}
}

func TestReadFileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"a=1\nlog.dirs=C:\\users\\me\n": "line 2: expected key=value; write a backslash",
		"a=1\n\n=hunter2\n":             "line 3: expected key=value",
		"a\x00=\x001\x00":               "not a text file",
	} {
		_, err := ReadFile(writeFile(t, text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
