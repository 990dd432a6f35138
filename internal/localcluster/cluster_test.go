package localcluster

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/vm"
)

func TestTheFrontFindsABackendThatAnswers(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	serve := func(name string) *httptest.Server {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }))
		t.Cleanup(server.Close)
		return server
	}
	a, b := serve("a"), serve("b")
	f, err := newFront(t.Context(), func() []string {
		return []string{silent.Addr().String(), a.Listener.Addr().String(), b.Listener.Addr().String()}
	})
	must(t, err)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: a.Client().Transport.(*http.Transport).TLSClientConfig, DisableKeepAlives: true}}
	ask := func() string {
		response, err := client.Get("https://" + f.addr())
		if err != nil {
			return "none"
		}
		defer response.Body.Close()
		name, _ := io.ReadAll(response.Body)
		return string(name)
	}
	got := ask()
	a.Close()
	got += ask()
	b.Close()
	must(t, silent.Close())
	if got += ask(); got != "abnone" {
		t.Errorf("the answers were %q", got)
	}
}

func TestMembersComeAndGo(t *testing.T) {
	host, ok := vm.FindHost()
	if !ok {
		disktest.Missing(t, "QEMU or OVMF")
	}
	host.QEMU = append(host.QEMU, "-monitor", "unix:monitor,server=on,wait=off")
	blank := disktest.WriteFile(t, "blank", make([]byte, disk.MiB))
	plan := NewPlan(Shape{2, 1}, vm.Config{Dir: t.TempDir(), Image: blank, CPUs: 1, MemoryMiB: 128, Offline: true})
	path, err := plan.Init(t.TempDir(), "cilium-kpr")
	must(t, err)
	must(t, plan.ReadCredentials(path))
	c, err := plan.Boot(t.Context(), host)
	must(t, err)
	defer c.Kill()

	second := c.Members[1]
	second.Kill()
	if servers := c.apiServers(); len(servers) != 1 {
		t.Errorf("with one of two control planes off, the API servers are %v", servers)
	}
	if _, err := c.WaitReady(t.Context()); err == nil || !strings.Contains(err.Error(), "cp2: the machine stopped") {
		t.Errorf("got %v", err)
	}
	must(t, second.PowerOn())
	if servers := c.apiServers(); len(servers) != 2 {
		t.Errorf("with both on, the API servers are %v", servers)
	}

	boot := second.Node()
	monitor, err := net.Dial("unix", filepath.Join(second.Dir, "monitor"))
	must(t, err)
	defer monitor.Close()
	// This is the chipset's reset register.
	_, err = io.WriteString(monitor, "o /b 0xcf9 6\n")
	must(t, err)
	if <-boot.Done(); second.Node() == boot || !running(second.Node()) {
		t.Error("a machine that rebooted was not started again")
	}
	c.Kill()
	must(t, c.Wait())
}
