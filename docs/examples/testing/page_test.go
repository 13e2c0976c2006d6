package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The page's code follows a line that ends with a link to its file.
var codeBlock = regexp.MustCompile("(?ms)^([^\n]*)\n\n```(?:go|python|java|bash)\n(.*?)^```$")

var linkAtEnd = regexp.MustCompile(`\((examples/testing/[^)]+)\)\)?:$`)

func read(t *testing.T, fromDocs string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", fromDocs))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestThePageShowsTheCodeThatRuns(t *testing.T) {
	shown := map[string]bool{}
	for _, block := range codeBlock.FindAllStringSubmatch(read(t, "testing.md"), -1) {
		lead, code := block[1], block[2]
		link := linkAtEnd.FindStringSubmatch(lead)
		if link == nil {
			t.Errorf("the code after %q names no file", lead)
			continue
		}
		if !strings.Contains("\n"+read(t, link[1]), "\n"+code) {
			t.Errorf("%s does not have these lines:\n%s", link[1], code)
		}
		shown[filepath.Ext(link[1])] = true
	}
	for _, language := range []string{".go", ".py", ".java", ".sh"} {
		if !shown[language] {
			t.Errorf("the page shows no %s file", language)
		}
	}
}
