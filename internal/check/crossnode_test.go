package check

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func TestNeighboursAreMutual(t *testing.T) {
	for nodes := 2; nodes < 12; nodes++ {
		for node := range nodes {
			near := neighbours(node, nodes)
			if len(near) != min(nodes-1, 2*ringReach) || slices.Contains(near, node) {
				t.Errorf("node %d of %d fetches from %v", node, nodes, near)
			}
			for _, other := range near {
				if !slices.Contains(neighbours(other, nodes), node) {
					t.Errorf("of %d nodes, %d does not fetch from %d", nodes, other, node)
				}
			}
		}
	}
}

func TestTheSinkTellsACutPageFromAWholeOne(t *testing.T) {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		disktest.Missing(t, "busybox")
	}
	dir := t.TempDir()
	for _, applet := range []string{"cat", "head", "sleep", "tail", "timeout", "tr", "wget"} {
		if err := os.Symlink(busybox, filepath.Join(dir, applet)); err != nil {
			t.Fatal(err)
		}
	}
	shell := func(script string, env ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), busybox, "sh", "-c", script)
		cmd.Dir, cmd.Env = dir, append(env, "PATH="+dir)
		return cmd
	}
	// The pages are served from here, on loopback alone.
	pages, _, _ := strings.Cut(sourceScript, "exec httpd")
	if output, err := shell(pages).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	source := func(limit int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page, _ := os.ReadFile(filepath.Join(dir, filepath.Base(r.URL.Path)))
			_, _ = w.Write(page[:min(len(page), limit)])
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	whole, cut, empty := source(1<<20), source(256<<10), source(0)
	sink := shell(sinkScript, "SOURCES="+whole+" "+cut+" "+empty)
	log, err := sink.StdoutPipe()
	if err == nil {
		err = sink.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.Wait() })
	line, _ := bufio.NewReader(log).ReadString('\n')
	if got := parseRound(line); got[whole] != "ok" || got[cut] != "small" || got[empty] != "none" {
		t.Errorf("the sink logged %q", line)
	}
}
