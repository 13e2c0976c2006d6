package tools

import (
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestEveryScriptHasItsTranscript(t *testing.T) {
	var want []string
	for _, sc := range All() {
		want = append(want, sc.file())
	}
	slices.Sort(want)
	got, err := fs.Glob(transcripts, "transcripts/*/*")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("run go run ./cmd/ottla-compat record --tool NAME, or remove the file (-scripts +files):\n%s", diff)
	}
}

func TestNormalisingKeepsWhatCouldShowAFault(t *testing.T) {
	for _, c := range []struct {
		name, output, want string
		filters            []filter
	}{
		{name: "times", output: "1800000000123 1600000000000", want: "<now> 1600000000000\n"},
		{
			name:   "topic ids",
			output: "TopicId: 3Fq2cJxkQ0m1d8Zr7VbN5g\tTopicId: AAAAAAAAAAAAAAAAAAAAAA",
			want:   "TopicId: <id> TopicId: AAAAAAAAAAAAAAAAAAAAAA\n",
		},
		{
			name:   "stack traces",
			output: "Failure: why\n\tat a.B.c(B.java:1)\nCaused by: Other\n\t... 3 more\n",
			want:   "Failure: why\nCaused by: Other\n",
		},
		{
			name: "fields", filters: []filter{fields("producerId")},
			output: `producerId: 7 "producerId":-1 offset: 7`, want: `producerId: <n> "producerId":-1 offset: 7` + "\n",
		},
		{
			name: "columns", filters: []filter{columns("Id")},
			output: "Id \tEpoch\n12 \t3\n-1 \t4\n", want: "Id Epoch\n<n> 3\n-1 4\n",
		},
		{name: "lists", filters: []filter{sortedMatches(`p\d`)}, output: "[p2, p1, p2]", want: "[p1, p2, p2]\n"},
	} {
		if got := normalise(c.output, time.UnixMilli(1_800_000_000_000), c.filters); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
