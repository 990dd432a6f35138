package nodeapi

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
)

// steers reports whether a terminal acts on a character, or reorders or breaks a line at it.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable makes a node's text safe to show on one line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !steers(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, text)
}

// printableLine is printable for a line of a log, which keeps its tabs.
func printableLine(text string) string {
	return strings.Map(func(r rune) rune {
		if steers(r) && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// unusual matches a run of escapes and of characters beyond ASCII. JSON has them only in strings.
var unusual = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4}|\\[^u]|[^\x00-\x7e])+`)

// printableJSON makes every string of a document printable, also in fields that come later.
func printableJSON(document []byte) []byte {
	return unusual.ReplaceAllFunc(document, func(part []byte) []byte {
		var text string
		if json.Unmarshal([]byte(`"`+string(part)+`"`), &text) != nil {
			return part // The document is invalid, and will be refused.
		}
		quoted, _ := json.Marshal(printable(text)) // A string always encodes.
		return quoted[1 : len(quoted)-1]
	})
}
