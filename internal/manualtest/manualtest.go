// Package manualtest reads the README and the manual, for tests that hold them against the code.
package manualtest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// Page is what tests check in one Markdown file.
type Page struct {
	Path   string
	Blocks []Block
	// Spans is the code within sentences and tables.
	Spans []string
	// Columns has the spans of the tables' cells, by their column's heading.
	Columns        map[string][]string
	Links, Anchors []string
}

// Block is a block of code. An indented one has no language.
type Block struct{ Language, Text string }

var notInAnchors = regexp.MustCompile(`[^\w -]`)

// Read returns the pages of the module in root.
func Read(t *testing.T, root string) (pages []Page) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no manual in %s; error %v", root, err)
	}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		page := Page{Path: path, Columns: map[string][]string{}}
		page.add(goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source)), source, "")
		pages = append(pages, page)
	}
	return pages
}

func (p *Page) add(node ast.Node, source []byte, column string) {
	switch node := node.(type) {
	case *ast.FencedCodeBlock:
		p.Blocks = append(p.Blocks, Block{string(node.Language(source)), string(node.Lines().Value(source))})
	case *ast.CodeBlock:
		p.Blocks = append(p.Blocks, Block{Text: string(node.Lines().Value(source))})
	case *ast.CodeSpan:
		p.Spans = append(p.Spans, textOf(node, source))
		p.Columns[column] = append(p.Columns[column], textOf(node, source))
	case *ast.Link:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Heading:
		p.Anchors = append(p.Anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(textOf(node, source)), ""), " ", "-"))
	case *table.TableCell:
		heading := node.Parent().Parent().FirstChild().FirstChild()
		for cell := node.PreviousSibling(); cell != nil; cell = cell.PreviousSibling() {
			heading = heading.NextSibling()
		}
		column = textOf(heading, source)
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		p.add(child, source, column)
	}
}

func textOf(node ast.Node, source []byte) (all string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += textOf(child, source)
	}
	return all
}
