package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxShown keeps the wrong file altogether from flooding the terminal.
const maxShown = 100

// Fault is one thing wrong with a file.
type Fault struct {
	File string `json:"file"`
	// Line counts from 1. It is 0 for a fault of the whole file.
	Line  int    `json:"line"`
	Field string `json:"field"`
	// Problem gives the cause and the fix.
	Problem string `json:"problem"`
}

func (f Fault) String() string {
	place := f.File
	if f.Line > 0 {
		place += ":" + strconv.Itoa(f.Line)
	}
	if f.Field != "" {
		place += ": " + f.Field
	}
	return place + ": " + f.Problem
}

// Error lists the faults of a file, in the order of their lines.
type Error struct {
	Faults []Fault
	cause  error
}

func (e *Error) Error() string {
	if len(e.Faults) == 1 {
		return e.Faults[0].String()
	}
	lines := []string{fmt.Sprintf("%d faults:", len(e.Faults))}
	for _, fault := range e.Faults[:min(len(e.Faults), maxShown)] {
		lines = append(lines, fault.String())
	}
	if hidden := len(e.Faults) - maxShown; hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	return strings.Join(lines, "\n  ")
}

// InvalidInput marks the error as the user's to fix.
func (*Error) InvalidInput() {}

// Unwrap returns why the file could not be opened, if that is the fault.
func (e *Error) Unwrap() error { return e.cause }

// Faultf records a fault at a field's line or, if the file lacks the field, at that of the nearest
// field around it. It drops a fault that only follows from one that Decode has reported.
func (d *Document) Faultf(field, format string, args ...any) {
	if line, ok := d.place(field); ok {
		d.faultAt(line, field, format, args...)
	}
}

// place returns the line for a fault of field, and false if field is inside one that was not read.
func (d *Document) place(field string) (int, bool) {
	line := 0
	for f := field; f != ""; f = f[:max(strings.LastIndexAny(f, ".["), 0)] {
		if d.unread[f] {
			return 0, false
		}
		line = cmp.Or(line, d.lines[f])
	}
	return line, true
}

// Include adds the faults of a file that field refers to. Any other error becomes field's fault.
func (d *Document) Include(field string, err error) {
	if other, ok := errors.AsType[*Error](err); ok && other.cause == nil {
		d.faults = append(d.faults, other.Faults...)
		return
	}
	d.Faultf(field, "%v", err)
}

// Err returns an *Error with all faults so far, or nil if there is none.
func (d *Document) Err() error {
	if len(d.faults) == 0 {
		return nil
	}
	var own, included []Fault
	seen := map[Fault]bool{}
	for _, fault := range d.faults {
		switch {
		case seen[fault]:
		case fault.File == d.name:
			own = append(own, fault)
		default:
			included = append(included, fault)
		}
		seen[fault] = true
	}
	slices.SortStableFunc(own, func(a, b Fault) int { return a.Line - b.Line })
	return &Error{Faults: append(own, included...)}
}

func (d *Document) faultAt(line int, field, format string, args ...any) {
	d.faults = append(d.faults, Fault{File: d.name, Line: line, Field: field, Problem: fmt.Sprintf(format, args...)})
}

// Quote quotes a user's value for a message: shortened, and with look-alike characters spelled out.
// What could be a URL's password is left out.
func Quote(value string) string {
	const longest = 60
	if at := strings.LastIndex(value, "@"); at > 0 && strings.Contains(value[:at], ":") {
		value = "..." + value[at:]
	}
	if runes := []rune(value); len(runes) > longest {
		return strconv.QuoteToASCII(string(runes[:longest])) + "..."
	}
	return strconv.QuoteToASCII(value)
}
