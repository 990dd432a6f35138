//go:build e2e

package netns

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// operator runs imgctl in a cluster's folder.
type operator struct{ dir string }

func newOperator(t testing.TB, settings string) operator {
	o := operator{dir: t.TempDir()}
	o.imgctl(t, "init", "test", "--profile", profileName, "-o", ".")
	o.describe(t, settings)
	return o
}

// describe writes the cluster file.
func (o operator) describe(t testing.TB, settings string) {
	const header = "apiVersion: imgctl/v1\nkind: Cluster\nname: test\nprofile: " + profileName + "\n"
	writeFile(t, filepath.Join(o.dir, "cluster.yaml"), []byte(header+settings), 0o644)
}

// try returns a command's results. Its error holds all that the command printed.
func (o operator) try(t testing.TB, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program("imgctl"), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = o.dir, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("imgctl %s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (o operator) imgctl(t testing.TB, args ...string) string {
	t.Helper()
	text, err := o.try(t, args...)
	must(t, err)
	return text
}

// order runs a command that changes the cluster, and logs its results.
func (o operator) order(t testing.TB, args ...string) string {
	t.Helper()
	text := o.imgctl(t, args...)
	t.Logf("imgctl %s:\n%s", strings.Join(args, " "), text)
	return text
}

// refused runs a command that must fail, and returns all that it printed.
func (o operator) refused(t testing.TB, args ...string) string {
	t.Helper()
	text, err := o.try(t, args...)
	if err == nil {
		t.Fatalf("imgctl %s was not refused:\n%s", strings.Join(args, " "), text)
	}
	t.Log(err)
	_, printed, _ := strings.Cut(err.Error(), "\n")
	return printed
}
