package yamlfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// parse returns the file's one mapping, or records why there is none.
func (d *Document) parse(text string) *node {
	tokens, ok := d.onlyDocument(lexer.Tokenize(text))
	if !ok || !d.withinLimits(tokens) {
		return nil
	}
	// Duplicates are found later, so that they are reported along with the other faults.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		d.syntaxFault(text, err)
		return nil
	}
	if len(file.Docs) == 0 || file.Docs[0].Body == nil {
		d.faultAt(0, "", "the file is empty; check that this is the file you meant")
		return nil
	}
	b := builder{doc: d, anchors: map[string]*node{}}
	root := b.build(file.Docs[0].Body, "", 0)
	if b.failed {
		return nil
	}
	if root.kind != mapping {
		d.faultAt(root.line, "", "expected lines of `key: value`, found %s", root.kind)
		return nil
	}
	return root
}

// onlyDocument returns the tokens of the one document that is not empty. The parser cannot be left
// to count: it silently drops all that follows two --- lines in a row.
func (d *Document) onlyDocument(tokens token.Tokens) (token.Tokens, bool) {
	var content token.Tokens
	ended, directiveLine := false, 0
	for _, t := range tokens {
		switch {
		case t.Type == token.DirectiveType && len(content) == 0:
			directiveLine = t.Position.Line
		case t.Type == token.CommentType || t.Position.Line == directiveLine:
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			ended = len(content) > 0
		case ended:
			d.faultAt(t.Position.Line, "", "a second YAML document starts here; keep one to a file, and remove the --- above")
			return nil, false
		default:
			content = append(content, t)
		}
	}
	return content, true
}

// withinLimits runs before the parser, whose time grows with the square of both the nesting and
// the number of entries.
func (d *Document) withinLimits(tokens token.Tokens) bool {
	brackets, dashes, entries, line := 0, 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			dashes, line = 0, t.Position.Line
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
			entries++
		case token.MappingValueType, token.CollectEntryType:
			entries++
		}
		if entries > maxEntries {
			d.faultAt(line, "", "more than %d keys and list entries; check that this is the file you meant", maxEntries)
			return false
		}
		if brackets+dashes > maxDepth {
			d.faultAt(line, "", tooDeep, maxDepth)
			return false
		}
	}
	return true
}

// syntaxFault leaves out the excerpt in the parser's message: the lines around may hold a secret.
func (d *Document) syntaxFault(text string, err error) {
	line, cause := 0, "it cannot be parsed"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		cause = syntax.GetMessage()
		if t := syntax.GetToken(); t != nil {
			line = t.Position.Line
		}
	}
	if strings.HasPrefix(cause, "invalid header option") { // goes on to quote the value
		d.faultAt(line, "", "not valid YAML: text follows | or >; start it on the next line, or quote the whole value")
		return
	}
	d.faultAt(line, "", "not valid YAML: %s; %s", cause, syntaxFix(text, line))
}

// syntaxFix looks for what pasting brings along and an editor does not show. The parser often
// notices a line late, so the line before counts too.
func syntaxFix(text string, line int) string {
	lines := strings.Split(text, "\n")
	oddSpace := func(r rune) bool { return r > unicode.MaxASCII && unicode.In(r, unicode.Zs, unicode.Cf) }
	for n := min(line, len(lines)); n >= max(line-1, 1); n-- {
		switch content := strings.TrimLeft(lines[n-1], " "); {
		case strings.HasPrefix(content, "\t"):
			return "indent with spaces, not tabs"
		case strings.HasPrefix(content, "```"):
			return "remove the Markdown fence around the text"
		case strings.ContainsFunc(content, oddSpace):
			return fmt.Sprintf("line %d holds a no-break or invisible space; type it again with plain spaces", n)
		}
	}
	return "check the indentation, brackets and quotes here and just above"
}

func lineOf(n ast.Node) int {
	if t := n.GetToken(); t != nil {
		return t.Position.Line
	}
	return 0
}
