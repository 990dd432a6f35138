//go:build e2e

package netns

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
)

// syncLine is on the console while a call of sync(2) waits for the test.
const syncLine = "init: sync"

type machine struct {
	site    *site
	name    string
	address netip.Addr
	// config is the Ignition config, and root the folder that stands for the disk.
	config, root string
	usr          usr
	// pods names the static pods that run.
	pods string
	// cutAt sees each line of the console, and can have the power cut.
	cutAt func(line string) bool

	init *exec.Cmd
	off  chan struct{}

	mu sync.Mutex
	// console holds what this boot has said.
	console strings.Builder
}

func (m *machine) path(path string) string { return filepath.Join(m.root, path) }

func (m *machine) logs() string { return filepath.Join(m.site.logs, m.name) }

// wipe leaves the machine off, with nothing but its config.
func (m *machine) wipe(t testing.TB) {
	m.powerOff(t)
	must(t, os.RemoveAll(m.root))
	ignite(t, m.root, m.config)
}

func (m *machine) boot(t testing.TB) {
	t.Helper()
	must(t, os.MkdirAll(m.logs(), 0o755))
	m.init = exec.Command(filepath.Join(m.usr.dir, "bin/standin"), "-root", m.root, "-usr", m.usr.dir, "-logs", m.logs(), "-name", m.name,
		"-address", m.address.String()+"/24", "-gateway", gateway, "-pods", m.pods)
	m.init.Args[0], m.init.Env, m.init.SysProcAttr = "init", []string{"PATH=/usr/bin"}, namespaces()
	input, err := m.init.StdinPipe()
	must(t, err)
	output, err := m.init.StdoutPipe()
	must(t, err)
	m.init.Stderr = m.init.Stdout
	must(t, m.init.Start())
	m.console.Reset()
	m.off = make(chan struct{})
	go m.watch(output, input)

	must(t, netlink.LinkAdd(&netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: m.name, MasterIndex: m.site.bridge.Index, Flags: net.FlagUp, TxQLen: -1},
		PeerName:  "eth0", PeerNamespace: netlink.NsPid(m.init.Process.Pid), PeerTxQLen: -1,
		PeerHardwareAddr: append(net.HardwareAddr{2, 0}, m.address.AsSlice()...),
	}))
	_, err = io.WriteString(input, "\n")
	must(t, err)
}

func (m *machine) watch(output io.Reader, input io.Writer) {
	defer close(m.off)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := lines.Text()
		if m.cutAt != nil && m.cutAt(line) {
			m.cut()
			m.site.say(m.name, "the power is cut at: "+line)
			break
		}
		if line == syncLine {
			_, _ = io.WriteString(input, "\n")
			continue
		}
		m.site.say(m.name, line)
		m.mu.Lock()
		m.console.WriteString(line + "\n")
		m.mu.Unlock()
	}
	_ = m.init.Wait() // Being killed is no fault.
}

// cut pulls the cable first, so that the kernel does not say goodbye on the machine's connections.
func (m *machine) cut() {
	_ = netlink.LinkSetDown(m.cable())
	_ = m.init.Process.Kill()
}

func (m *machine) cable() netlink.Link {
	return &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: m.name}}
}

func (m *machine) powerOff(t testing.TB) {
	if m.init == nil {
		return
	}
	m.cut()
	<-m.off
	m.init = nil
	// The link also goes with the machine's namespace, but that takes a while.
	_ = netlink.LinkDel(m.cable())
	eventually(t, func() error {
		if _, err := netlink.LinkByName(m.name); err == nil {
			return fmt.Errorf("the link of %s is still there", m.name)
		}
		return nil
	})
	m.site.say(m.name, "off")
}

func (m *machine) said() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.console.String()
}

// await returns the first line of this boot's console that matches.
func (m *machine) await(t testing.TB, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile("(?m)^.*(" + pattern + ").*$")
	for deadline := time.After(patience); ; {
		if line := wanted.FindString(m.said()); line != "" {
			return line
		}
		select {
		case <-m.off:
			t.Fatalf("%s stopped before it said %q", m.name, pattern)
		case <-deadline:
			t.Fatalf("%s has not said %q", m.name, pattern)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

const readyLine = `node \S+ is ready`

func boot(t testing.TB, machines ...*machine) {
	t.Helper()
	for _, m := range machines {
		m.boot(t)
	}
}

func awaitReady(t testing.TB, machines ...*machine) {
	t.Helper()
	for _, m := range machines {
		m.await(t, readyLine)
	}
}

func bringUp(t testing.TB, machines ...*machine) {
	t.Helper()
	boot(t, machines...)
	awaitReady(t, machines...)
}

// diskState is state.json.
type diskState struct {
	MachineID   string
	Cluster     *struct{ ID, Founder string }
	EtcdMembers map[string]string
	Removed     bool
	Done        []string
}

// state returns what is on the disk, which is nothing at first.
func (m *machine) state() (state diskState) {
	data, _ := os.ReadFile(m.path("/var/lib/imgctl/state.json"))
	_ = json.Unmarshal(data, &state)
	return state
}
