package yamlfile

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

const tooDeep = "nested more than %d levels deep; check for a missing bracket"

type kind string

const (
	null     kind = "no value"
	scalar   kind = "a single value"
	sequence kind = "a list"
	mapping  kind = "keys and values"
)

// node is a YAML value with aliases and merge keys resolved. A scalar stays as it was typed,
// because only its field knows whether 1.30 is a number.
type node struct {
	kind kind
	line int
	text string
	// isText marks a scalar that quotes, a block or a tag make a string, whatever it looks like.
	isText  bool
	items   []*node
	entries []entry
	// weight is that of the whole value, for when an alias repeats it.
	weight weight
}

type entry struct {
	key   string
	line  int
	value *node
}

type weight struct{ values, text int }

// builder turns the parser's syntax tree into nodes.
type builder struct {
	doc     *Document
	anchors map[string]*node
	total   weight
	failed  bool
}

func (b *builder) build(source ast.Node, field string, depth int) *node {
	if source == nil || b.failed {
		return &node{kind: null}
	}
	n := &node{kind: null, line: lineOf(source)}
	if depth > maxDepth {
		b.fail(n.line, "", tooDeep, maxDepth)
		return n
	}
	before := b.total
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = b.build(source.Value, field, depth)
		b.anchors[source.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		return b.alias(source, field)
	case *ast.MappingKeyNode:
		return b.build(source.Value, field, depth)
	case *ast.TagNode:
		return b.tagged(source, field, depth)
	case *ast.MappingNode:
		n.kind, n.entries = mapping, b.entries(source.Values, field, depth+1)
	case *ast.MappingValueNode:
		n.kind, n.entries = mapping, b.entries([]*ast.MappingValueNode{source}, field, depth+1)
	case *ast.SequenceNode:
		n.kind = sequence
		for i, item := range source.Values {
			n.items = append(n.items, b.build(item, Index(field, i), depth+1))
		}
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.kind, n.text, n.isText = scalar, blockText(source.Value), true
	default:
		written := source.GetToken()
		n.kind, n.text, n.isText = scalar, written.Value, written.Type == token.SingleQuoteType || written.Type == token.DoubleQuoteType
	}
	b.charge(n.line, weight{values: 1, text: len(n.text)})
	n.weight = weight{values: b.total.values - before.values, text: b.total.text - before.text}
	return n
}

func (b *builder) alias(source *ast.AliasNode, field string) *node {
	target, ok := b.anchors[source.Value.GetToken().Value]
	if !ok {
		b.fail(lineOf(source), field, "this alias names no anchor above it; define the anchor with & first, or quote a value that starts with *")
		return &node{kind: null}
	}
	b.charge(lineOf(source), target.weight)
	return target
}

func (b *builder) tagged(source *ast.TagNode, field string, depth int) *node {
	switch source.Start.Value {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge":
	default:
		b.fail(lineOf(source), field, "YAML tags are not supported; write the value itself, in quotes if it starts with !")
	}
	n := *b.build(source.Value, field, depth+1)
	n.isText = n.isText || source.Start.Value == "!!str"
	return &n
}

// entries lists a mapping's own keys, then those that merge keys add. The first of a name wins.
func (b *builder) entries(pairs []*ast.MappingValueNode, field string, depth int) []entry {
	var own, merged []entry
	seen := map[string]int{}
	for _, pair := range pairs {
		line := lineOf(pair.Key)
		if pair.Key.IsMergeKey() {
			merged = append(merged, b.merge(b.build(pair.Value, field, depth), line, field)...)
			continue
		}
		key := b.build(pair.Key, field, depth)
		if key.kind != scalar {
			b.fail(line, field, "a key must be a name, not %s; check for a stray colon or bracket", key.kind)
		}
		value := b.build(pair.Value, Child(field, key.text), depth)
		if b.failed {
			return nil
		}
		if first, ok := seen[key.text]; ok {
			b.doc.faultAt(line, Child(field, key.text), "already set on line %d; keep one of the two", first)
			continue
		}
		seen[key.text] = line
		own = append(own, entry{key: key.text, line: line, value: value})
	}
	for _, e := range merged {
		if _, ok := seen[e.key]; !ok {
			seen[e.key] = e.line
			own = append(own, e)
		}
	}
	return own
}

func (b *builder) merge(value *node, line int, field string) []entry {
	if b.failed {
		return nil
	}
	var merged []entry
	for _, source := range value.asList() {
		if source.kind != mapping {
			b.fail(line, field, "<< merges keys and values, not %s; give it the alias of a mapping", source.kind)
		}
		merged = append(merged, source.entries...)
	}
	return merged
}

func (b *builder) charge(line int, w weight) {
	b.total.values += w.values
	b.total.text += w.text
	if b.total.values > maxValues || b.total.text > maxText {
		b.fail(line, "", "more than %d values or %d MiB with its aliases expanded; use fewer aliases or a smaller file", maxValues, maxText>>20)
	}
}

func (b *builder) fail(line int, field, format string, args ...any) {
	if !b.failed {
		b.doc.faultAt(line, field, format, args...)
	}
	b.failed = true
}

// asList lets a single value stand where a list is expected.
func (n *node) asList() []*node {
	if n.kind == sequence {
		return n.items
	}
	return []*node{n}
}

// Child names the key inside field, as Has and Faultf expect it. An odd key is quoted, to show what is odd about it.
func Child(field, key string) string {
	odd := strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '.' || r == '@' })
	if odd || key == "" || len(key) > 60 {
		key = Quote(key)
	}
	if field == "" {
		return key
	}
	return field + "." + key
}

// Index names an entry of the list at field.
func Index(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }
