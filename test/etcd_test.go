//go:build e2e

package test

import (
	"os/exec"
	"testing"
)

// The client's test is in its own package, which cannot have the builder compile an etcd.
func TestEtcdClientAgainstThePinnedEtcd(t *testing.T) {
	text, err := output(t, exec.CommandContext(t.Context(), "go", "test", "-count=1", "-v", "-run=TestRealEtcd", "../firstboot/internal/etcd", "-etcd", pinned(t, "etcd")))
	must(t, err)
	wantText(t, text, "--- PASS: TestRealEtcd")
}
