//go:build e2e

package test

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/internal/vm"
)

// bootLimit only keeps a hung machine from holding up the other tests.
const bootLimit = 30 * time.Minute

// machine is a VM whose disk lasts over several boots. It runs on the lock's QEMU.
type machine struct {
	*localcluster.Node
	t        testing.TB
	ctx      context.Context
	host     vm.Host
	config   vm.Config
	cluster  string
	operator pki.Credential
	// limit, if it is longer, takes the place of bootLimit.
	limit time.Duration

	mutex   sync.Mutex
	console strings.Builder
}

func newMachine(t testing.TB, image string) *machine {
	m := &machine{t: t, host: qemu(t)}
	m.config = vm.Config{Dir: t.TempDir(), Image: image, Offline: true, Hostname: "cp1", DebugShell: true}
	m.startCluster(profileName)
	return m
}

// startCluster gives the machine the config of a new cluster's control plane.
func (m *machine) startCluster(profile string) {
	m.cluster = filepath.Join(newClusterOf(m.t, profile), "cluster.yaml")
	var err error
	m.config.Ignition, m.operator, err = localcluster.Credentials(m.cluster)
	must(m.t, err)
}

// boot cuts the power if it is on, and starts the machine.
func (m *machine) boot() {
	if m.Node != nil {
		m.Kill()
	}
	m.console.Reset()
	start := time.Now()
	m.config.Console = func(line string) {
		m.t.Logf("[%4.0fs] %s", time.Since(start).Seconds(), line)
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.console.WriteString(line + "\n")
	}
	ctx, cancel := context.WithTimeout(m.t.Context(), max(bootLimit, m.limit))
	node, err := localcluster.Start(ctx, m.host, m.config, m.operator)
	m.t.Cleanup(cancel)
	must(m.t, err)
	m.t.Cleanup(node.Kill)
	m.Node, m.ctx = node, ctx
}

// said returns this boot's console so far.
func (m *machine) said() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.console.String()
}

func (m *machine) await(text string) {
	m.t.Helper()
	for !strings.Contains(m.said(), text) {
		select {
		case <-m.Done():
			m.t.Fatalf("the machine ended (%v) before it said %q", m.Err(), text)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (m *machine) awaitReady() []byte {
	m.t.Helper()
	kubeconfig, err := m.WaitReady(m.ctx)
	must(m.t, err)
	return kubeconfig
}

// shell runs a command that must succeed.
func (m *machine) shell(command string) string {
	m.t.Helper()
	text, status, err := m.Shell(m.ctx, "export KUBECONFIG=/etc/kubernetes/admin.conf SYSTEMD_COLORS=0 SYSTEMD_PAGER=; "+command)
	if err != nil || status != 0 {
		m.t.Fatalf("%s: status %d, error %v\n%s", command, status, err, text)
	}
	return strings.TrimSpace(text)
}
