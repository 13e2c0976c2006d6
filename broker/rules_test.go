package broker_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/ottla/ottla/"

// sources parses the module's Go files, apart from tests, by slashed path.
func sources(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	must(0, filepath.WalkDir("..", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files[filepath.ToSlash(name)[len("../"):]], err = parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		}
		return err
	}))
	if files["broker/broker.go"] == nil {
		t.Fatal("the sources were not found")
	}
	return files
}

func TestImportsRunOneWay(t *testing.T) {
	below := map[string][]string{
		"protocol":   {},
		"logdir":     {"protocol"},
		"controller": {"protocol"},
		"broker":     {"protocol", "logdir", "controller"},
		"testing":    {"protocol", "logdir", "controller", "broker"},
		"compat":     {"protocol", "logdir", "controller", "broker", "testing"},
		"cmd":        {"protocol", "logdir", "controller", "broker", "testing", "compat"},
	}
	for name, file := range sources(t) {
		layer, _, _ := strings.Cut(name, "/")
		for _, spec := range file.Imports {
			imported := must(strconv.Unquote(spec.Path.Value))
			inner, ours := strings.CutPrefix(imported, module)
			target, _, _ := strings.Cut(inner, "/")
			switch {
			case ours && target != layer && !slices.Contains(below[layer], target),
				// raft-boltdb does not build beside newer versions of its dependencies, which a user of kafkatest may have.
				strings.Contains(imported, "raft-boltdb") && path.Dir(name) != "controller/boltstore",
				inner == "controller/boltstore" && layer != "cmd":
				t.Errorf("%s must not import %s", name, imported)
			}
		}
	}
}

// A user's "go mod tidy" also loads the tests of every package that kafkatest imports.
func TestNoTestBelowKafkatestImportsTheBoltStore(t *testing.T) {
	for _, layer := range []string{"protocol", "logdir", "controller", "broker", "testing"} {
		must(0, filepath.WalkDir("../"+layer, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, "_test.go") || filepath.Base(filepath.Dir(name)) == "boltstore" {
				return err
			}
			for _, spec := range must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)).Imports {
				if strings.Contains(spec.Path.Value, "boltstore") || strings.Contains(spec.Path.Value, "raft-boltdb") {
					t.Errorf("%s must not import %s", name, spec.Path.Value)
				}
			}
			return nil
		}))
	}
}

// A literal has 0 where Kafka's default is -1, which clients take for broker 0 or offset 0.
func TestWireStructsComeFromTheirConstructors(t *testing.T) {
	for name, file := range sources(t) {
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.CompositeLit); ok {
				if kind, ok := literal.Type.(*ast.SelectorExpr); ok {
					if pkg, ok := kind.X.(*ast.Ident); ok && pkg.Name == "kmsg" {
						t.Errorf("%s has a literal kmsg.%s: use kmsg.New%[2]s", name, kind.Sel.Name)
					}
				}
			}
		}
	}
}
