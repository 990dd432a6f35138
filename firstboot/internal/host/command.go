package host

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

const (
	commandTimeout = 20 * time.Minute
	errorLines     = 6
	errorBytes     = 1200
)

// environment is all that a program inherits: kubeadm would copy proxy variables into static pods.
var environment = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/run/imgctl/home", "LANG=C.UTF-8"}

// Run runs a program in a fixed environment, and returns its output even if it fails. An error
// holds the end of what the program wrote to stderr, without secrets.
func (l Linux) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout bytes.Buffer
	err := l.Stream(ctx, &stdout, program, args...)
	return stdout.Bytes(), err
}

// Stream is Run for output that may not end. Only ctx limits its time.
func (Linux) Stream(ctx context.Context, stdout io.Writer, program string, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = environment, stdout, &stderr, 10*time.Second
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return fmt.Errorf("`%s` failed (%w): %s", Redact(strings.Join(cmd.Args, " ")), err, Excerpt(stderr.String()))
	}
	return nil
}

// Excerpt shortens a program's output to its last lines, as one line without secrets.
func Excerpt(output string) string {
	var lines []string
	for line := range strings.Lines(Redact(output)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "To see the stack trace") {
			lines = append(lines, line)
		}
	}
	text := strings.Join(lines[max(0, len(lines)-errorLines):], " | ")
	return strings.ToValidUTF8(text[max(0, len(text)-errorBytes):], "")
}

var secrets = regexp.MustCompile(strings.Join([]string{
	`(?s:-----BEGIN .*?(-----END [A-Z ]+-----|$))`, // PEM, even if cut short
	`LS0tLS1CRUdJTi[\w+/=]*`,                       // PEM in base64, as in a kubeconfig
	`eyJ[\w-]+\.[\w.-]+`,                           // a JSON web token
	`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`,                // a bootstrap token
	`//[^\s/]+@`,                                   // the credentials in a URL
}, "|"))

// Redacted stands where a secret was.
const Redacted = "<redacted>"

// FindSecrets returns the start and the end of each part that Redact would hide.
func FindSecrets(text string) [][]int { return secrets.FindAllStringIndex(text, -1) }

// Redact hides whatever looks like a secret.
func Redact(text string) string { return secrets.ReplaceAllString(text, Redacted) }
