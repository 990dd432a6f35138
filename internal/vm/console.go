package vm

import (
	"bytes"
	"io"
	"regexp"
	"strings"
)

// maxLine cuts output that never ends its line, such as a firmware menu.
const maxLine = 64 << 10

var terminalCodes = regexp.MustCompile(strings.Join([]string{
	`\x1b\[[0-?]*[ -/]*[@-~]`,              // control sequences
	`\x1b[\]P][^\x07\x1b]*(?:\x07|\x1b\\)`, // operating system commands and device control strings
	`\x1b[ -/]*[0-~]`,                      // other escapes
	`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`,     // control characters but tab, line feed and return
}, "|"))

func stripCodes(text string) string { return terminalCodes.ReplaceAllString(text, "") }

// plainLine returns what a terminal would be left showing: a carriage return starts the line over.
func plainLine(raw string) string {
	line := strings.TrimRight(stripCodes(raw), "\r\n")
	return line[strings.LastIndexByte(line, '\r')+1:]
}

// console copies serial output to a log, and hands it on line by line.
type console struct {
	log     io.Writer
	line    func(string)
	partial []byte
}

// Write never fails: the guest must not stall because its log's disk is full.
func (c *console) Write(p []byte) (int, error) {
	_, _ = c.log.Write(p)
	for piece := range bytes.Lines(p) {
		c.partial = append(c.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(c.partial) > maxLine {
			c.flush()
		}
	}
	return len(p), nil
}

func (c *console) flush() {
	if c.line != nil && len(c.partial) > 0 {
		c.line(plainLine(string(c.partial)))
	}
	c.partial = c.partial[:0]
}
