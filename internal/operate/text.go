package operate

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// visible replaces what a terminal would act on, apart from line ends and tabs.
func visible(r rune) rune {
	if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
		return r
	}
	return unicode.ReplacementChar
}

// line makes a node's text fit for one line, or one cell of a table.
func line(text string) string {
	return strings.Map(visible, strings.Join(strings.Fields(text), " "))
}

// visibleWriter filters a stream, in which a character may span two writes.
func visibleWriter(w io.Writer) io.WriteCloser { return transform.NewWriter(w, runes.Map(visible)) }

// Printable returns an error with the same causes, whose text is safe to show on a terminal.
func Printable(err error) error {
	if err == nil {
		return nil
	}
	return printableError{err}
}

type printableError struct{ cause error }

func (e printableError) Unwrap() error { return e.cause }

func (e printableError) Error() string {
	if _, fromNode := errors.AsType[*nodeapi.Error](e.cause); fromNode {
		return line(e.cause.Error())
	}
	return strings.Map(visible, e.cause.Error())
}

func (c *Cluster) resultf(format string, args ...any) {
	fmt.Fprintln(c.options.Results, line(fmt.Sprintf(format, args...)))
}

func (c *Cluster) notef(format string, args ...any) {
	fmt.Fprintln(c.options.Progress, line(fmt.Sprintf(format, args...)))
}

func (c *Cluster) warnf(format string, args ...any) { c.notef("imgctl: warning: "+format, args...) }
