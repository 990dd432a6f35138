// Package console writes firstbootd's messages to its log and to every console of the machine.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

const (
	activePath = "/sys/class/tty/console/active"
	backlog    = 256
)

// Console is the machine's consoles.
type Console struct {
	log    io.Writer
	queues []chan string
}

// Open finds the consoles. /dev/console would reach only the last one on the kernel's command line.
func Open(root host.Root, log io.Writer) *Console {
	console := &Console{log: log}
	active, _ := root.ReadFile(activePath) // Without it, there is still the log.
	for name := range strings.FieldsSeq(string(active)) {
		queue := make(chan string, backlog)
		console.queues = append(console.queues, queue)
		go func() {
			for line := range queue {
				write(root.Path("/dev/"+name), line)
			}
		}()
	}
	return console
}

// Say writes a message. It never blocks on a console: one that falls behind loses lines.
func (c *Console) Say(message string) {
	for line := range strings.Lines(host.Redact(message)) {
		line = "imgctl: " + strings.Map(printable, strings.TrimRight(line, "\r\n")) + "\n"
		_, _ = fmt.Fprint(c.log, line)
		for _, queue := range c.queues {
			select {
			case queue <- line:
			default:
			}
		}
	}
}

// write opens the device for each line, because a getty that starts hangs up all who hold it.
func write(device, line string) {
	tty, err := os.OpenFile(device, os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	_, _ = tty.WriteString(line)
	_ = tty.Close()
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
