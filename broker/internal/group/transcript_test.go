package group

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the transcripts with the shard's output")

// TestTranscripts runs the commands in testdata and compares the indented lines
// after each with its output. A line of "==" starts over with an empty shard.
func TestTranscripts(t *testing.T) {
	paths := must(filepath.Glob("testdata/*.txt"))
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
			got := transcribe(want)
			if *update {
				must(0, os.WriteFile(path, []byte(got), 0o600))
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("transcript differs (-want +got):\n%s", diff)
			}
		})
	}
}

func transcribe(text string) string {
	var got strings.Builder
	s := newScript()
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		got.WriteString(line)
		switch line[0] {
		case '\n', '#':
		case '=':
			s = newScript()
		default:
			for _, output := range s.run(line) {
				got.WriteString("    " + output + "\n")
			}
		}
	}
	return got.String()
}
