package debian

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// maxLine is far beyond the longest line of Debian's indexes, a Provides of some 100 KB.
const maxLine = 4 << 20

// readParagraphs calls found with the fields of each paragraph of a text in the deb822 format.
// A value that goes on over several lines keeps its line breaks.
func readParagraphs(text io.Reader, found func(fields map[string]string)) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	values, name := map[string][]string{}, ""
	finish := func() {
		if len(values) == 0 {
			return
		}
		fields := make(map[string]string, len(values))
		for name, parts := range values {
			fields[name] = strings.TrimSpace(strings.Join(parts, "\n"))
		}
		clear(values)
		found(fields)
	}
	for number := 1; lines.Scan(); number++ {
		line := lines.Text()
		before, value, isField := strings.Cut(line, ":")
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "":
			finish()
		case trimmed[0] == '#':
		case (line[0] == ' ' || line[0] == '\t') && len(values) > 0:
			values[name] = append(values[name], trimmed)
		case isField:
			name = strings.TrimSpace(before)
			values[name] = []string{value}
		default:
			return fmt.Errorf("line %d is not a field", number)
		}
	}
	if lines.Err() == nil {
		finish()
	}
	return lines.Err()
}
