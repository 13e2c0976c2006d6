package yamledit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	byteOrderMark = "\ufeff"
	mergeKey      = "<<"
	whitespace    = " \t\r\n"
	// maxValues bounds what aliases of aliases can multiply to.
	maxValues = 200_000
)

// A node is a value as it is written. Its positions are byte offsets in the text.
type node struct {
	kind      Kind
	tag, text string
	// lead is where the colon or dash before the node ends, or its anchor or tag.
	lead, start, end int
	flow             bool
	entries          []entry
	anchor           string
	target           *node // of an alias
}

// An entry belongs to a map, or has no key and belongs to a list.
type entry struct {
	key   string
	start int
	value *node
}

func (n *node) find(key string) int {
	return slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key })
}

type document struct {
	text    string
	root    *node
	aliases []*node
	value   *Value
}

// Parse returns what a text of one YAML document means.
func Parse(text string) (*Value, error) {
	d, err := parse(text)
	if err != nil {
		return nil, err
	}
	return d.value, nil
}

func parse(text string) (*document, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("is not UTF-8 text; save it as UTF-8")
	}
	body := strings.TrimPrefix(text, byteOrderMark)
	clean := strings.ReplaceAll(body, "\r\n", "\n")
	if strings.Contains(clean, "\r") {
		return nil, errors.New("has a carriage return that ends no line; save it with LF or CRLF line endings")
	}
	file, err := parser.ParseBytes([]byte(hideColons(clean)), 0)
	if err != nil {
		return nil, fmt.Errorf("is not valid YAML: %s", showColons(yaml.FormatError(err, false, false)))
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	if len(documents) != 1 {
		return nil, fmt.Errorf("holds %d YAML documents, and must hold one", len(documents))
	}
	w := &walker{text: text, at: len(text) - len(body), anchors: map[string]*node{}}
	w.skipHeader()
	d := &document{text: text, root: w.node(documents[0].Body)}
	if w.err != nil {
		return nil, w.err
	}
	budget := maxValues
	if d.value, d.aliases = d.root.resolve(&budget), w.aliases; budget < 0 {
		return nil, fmt.Errorf("expands to more than %d values", maxValues)
	}
	return d, nil
}

// hiddenColon is a noncharacter, which no YAML text has a use for.
const hiddenColon = "\ufdd0"

// hideColons masks the colons that are part of a scalar. Within a flow map, the
// parser would take [zookeeper:2181] for a list that holds a map.
func hideColons(text string) string {
	var hidden strings.Builder
	for i, r := range text {
		if r == ':' && i > 0 && i+1 < len(text) && !strings.Contains(`"']}`, text[i-1:i]) && !strings.Contains(whitespace+",[]{}", text[i+1:i+2]) {
			hidden.WriteString(hiddenColon)
		} else {
			hidden.WriteRune(r)
		}
	}
	return hidden.String()
}

func showColons(text string) string { return strings.ReplaceAll(text, hiddenColon, ":") }

// A walker goes through the text beside the parser's tree. The parser's positions
// say where a token starts, in characters; an edit needs both ends, in bytes.
type walker struct {
	text    string
	at      int
	anchors map[string]*node
	aliases []*node
	err     error
}

func (w *walker) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("line %d: %s", 1+strings.Count(w.text[:w.at], "\n"), fmt.Sprintf(format, args...))
	}
}

func (w *walker) skipHeader() {
	for w.skip(); strings.HasPrefix(w.text[w.at:], "%"); w.skip() {
		w.at = lineEnd(w.text, w.at)
	}
	w.accept("---")
}

func (w *walker) skipSpace() {
	w.at = len(w.text) - len(strings.TrimLeft(w.text[w.at:], whitespace))
}

func (w *walker) skip() int {
	for w.skipSpace(); strings.HasPrefix(w.text[w.at:], "#"); w.skipSpace() {
		w.at = lineEnd(w.text, w.at)
	}
	return w.at
}

func (w *walker) accept(s string) bool {
	before := w.at
	if strings.HasPrefix(w.text[w.skip():], s) {
		w.at += len(s)
		return true
	}
	w.at = before
	return false
}

func (w *walker) expect(s string) {
	if !w.accept(s) {
		w.skip()
		w.fail("this form of YAML cannot be edited; write it more plainly")
	}
}

// words passes an unquoted scalar, whose value differs from its text only in whitespace.
func (w *walker) words(value string) {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(whitespace, r) }) {
		for i := range len(word) {
			if w.skipSpace(); !strings.HasPrefix(w.text[w.at:], word[i:i+1]) {
				w.fail("this text cannot be edited; put it in quotes")
				return
			}
			w.at++
		}
	}
}

func (w *walker) quoted(quote string) {
	w.expect(quote)
	for w.at < len(w.text) {
		rest := w.text[w.at:]
		w.at++
		if len(rest) > 1 && (quote == `"` && rest[0] == '\\' || quote == "'" && rest[:2] == "''") {
			w.at++
		} else if rest[:1] == quote {
			return
		}
	}
}

func (w *walker) node(source ast.Node) *node {
	n := &node{lead: w.at, start: w.at}
	switch s := source.(type) {
	case *ast.AnchorNode:
		name := s.Name.GetToken().Value
		w.expect("&" + name)
		n = w.node(s.Value)
		n.anchor, w.anchors[name] = name, n
	case *ast.TagNode:
		w.expect(s.Start.Value)
		n = w.node(s.Value)
		n.tag = s.Start.Value
	case *ast.AliasNode:
		n.start, n.text = w.skip(), s.Value.GetToken().Value
		w.expect("*" + n.text)
		if n.target = w.anchors[n.text]; n.target == nil {
			w.fail("the alias *%s has no anchor before it", n.text)
		}
		w.aliases = append(w.aliases, n)
	case *ast.MappingNode:
		w.mapping(n, s.Values, s.IsFlowStyle)
	case *ast.MappingValueNode:
		w.mapping(n, []*ast.MappingValueNode{s}, false)
	case *ast.SequenceNode:
		w.sequence(n, s)
	case *ast.LiteralNode:
		n.kind, n.text, n.start = String, showColons(s.Value.Value), w.skip()
		w.at = lineEnd(w.text, w.at)
		w.words(n.text)
	case ast.ScalarNode:
		w.scalar(n, s)
	default:
		w.skip()
		w.fail("this form of YAML cannot be edited; write it more plainly")
	}
	n.end = w.at
	return n
}

func (w *walker) scalar(n *node, s ast.ScalarNode) {
	t := s.GetToken()
	if t.Type == token.ImplicitNullType {
		return
	}
	n.kind, n.text, n.start = String, showColons(t.Value), w.skip()
	switch t.Type {
	case token.SingleQuoteType:
		w.quoted("'")
	case token.DoubleQuoteType:
		w.quoted(`"`)
	default:
		w.words(n.text)
		if s.Type() == ast.NullType {
			n.kind, n.text = Null, ""
		} else if s.Type() != ast.StringType {
			n.kind = Literal
		}
	}
}

func (w *walker) mapping(n *node, pairs []*ast.MappingValueNode, flow bool) {
	n.kind, n.flow, n.start = Map, flow, w.skip()
	if flow {
		w.expect("{")
	}
	for _, pair := range pairs {
		e := entry{start: w.skip(), key: w.node(pair.Key).text}
		if w.accept(":") {
			e.value = w.node(pair.Value)
		} else { // a flow map's key may stand alone
			e.value = &node{lead: w.at, start: w.at, end: w.at}
		}
		if n.entries = append(n.entries, e); flow {
			w.accept(",")
		}
	}
	if flow {
		w.expect("}")
	}
}

func (w *walker) sequence(n *node, s *ast.SequenceNode) {
	n.kind, n.flow, n.start = List, s.IsFlowStyle, w.skip()
	if n.flow {
		w.expect("[")
	}
	for _, item := range s.Values {
		start := w.skip()
		if !n.flow {
			w.expect("-")
		}
		if n.entries = append(n.entries, entry{start: start, value: w.node(item)}); n.flow {
			w.accept(",")
		}
	}
	if n.flow {
		w.expect("]")
	}
}

func (n *node) resolve(budget *int) *Value {
	if n.target != nil {
		return n.target.resolve(budget)
	}
	v := &Value{Kind: n.kind, Tag: n.tag, Text: n.text}
	if *budget--; *budget < 0 {
		return v
	}
	for _, e := range n.entries {
		switch item := e.value.resolve(budget); {
		case n.kind == List:
			v.Items = append(v.Items, item)
		case e.key != mergeKey:
			v.Set(e.key, item)
		case item.Kind == List:
			v.inherit(item.Items...)
		default:
			v.inherit(item)
		}
	}
	return v
}

// inherit follows YAML's merge key: own keys win, and then the earlier source.
func (v *Value) inherit(sources ...*Value) {
	for _, source := range sources {
		for i, key := range source.Keys {
			if v.Get(key) == nil {
				v.Set(key, source.Items[i])
			}
		}
	}
}
