package migrate

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// FuzzMigrate demands that any text is refused, or migrated to one that a second run leaves alone.
func FuzzMigrate(f *testing.F) {
	for _, name := range must(filepath.Glob("testdata/*.txtar")) {
		f.Add(string(must(txtar.ParseFile(name)).Files[0].Data))
	}
	f.Add(shapes[0].compose(2))
	options := Options{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "env_file") { // it could name any file of this machine
			return
		}
		result, err := Migrate(text, options)
		if err != nil {
			return
		}
		if again, err := Migrate(result.Text, options); err != nil || again.Text != result.Text {
			t.Errorf("a second run on this:\n%s\ngave %v:\n%s", result.Text, err, again.Text)
		}
	})
}
