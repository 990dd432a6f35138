package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// blockText returns the text of a | or > block. Where that does not end in a line break, as with |-,
// the parser drops the blanks at the end of the last line; they are part of the value.
func blockText(block *ast.StringNode) string {
	text, blanks := block.Value, ""
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	for line := range strings.SplitSeq(block.GetToken().Origin, "\n") {
		if content := strings.TrimRight(line, " \t"); content != "" {
			blanks = line[len(content):]
		}
	}
	return strings.TrimRight(text, " \t") + blanks
}
