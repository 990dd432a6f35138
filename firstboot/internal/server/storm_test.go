package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/pki"
)

// stormEnv tells the benchmark's child where its CA is.
const stormEnv = "IMGCTL_TEST_STORM_CA"

// BenchmarkFiveHundredWorkers measures the server alone, in a process of its own: each join takes 50 ms,
// and the lobby is full of idle connections.
func BenchmarkFiveHundredWorkers(b *testing.B) {
	if dir := host.Root(os.Getenv(stormEnv)); dir != "" {
		lab = must(pki.LoadCA(must(dir.ReadFile("ca")), must(dir.ReadFile("ca.key"))))
		n := newNode(b, pki.ControlPlane)
		n.act = func(context.Context) error { time.Sleep(50 * time.Millisecond); return nil }
		fmt.Println("at", n.start(b).addr)
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	dir := host.Root(b.TempDir())
	if dir.WriteFile("ca", lab.CertPEM(), 0o600) != nil || dir.WriteFile("ca.key", lab.KeyPEM(), 0o600) != nil {
		b.Fatal("cannot write the CA")
	}
	child := exec.Command(os.Args[0], "-test.run=^$", "-test.bench="+b.Name(), "-test.benchtime=1x")
	child.Env = append(os.Environ(), stormEnv+"="+string(dir))
	stdin, lines := must(child.StdinPipe()), bufio.NewScanner(must(child.StdoutPipe()))
	if err := child.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), child.Wait() }()
	var remote node
	for remote.addr == "" && lines.Scan() {
		_, remote.addr, _ = strings.Cut(lines.Text(), "at 127.0.0.1")
	}
	remote.addr = "127.0.0.1" + remote.addr
	b.Logf("idle: %.0f MiB", peakMiB(child.Process.Pid))

	for range lobbySize {
		conn := must(net.Dial("tcp", remote.addr))
		defer func() { _ = conn.Close() }()
	}
	for b.Loop() {
		if err := joinAtOnce(b.Context(), remote.client(pki.Worker, 2), 500); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(peakMiB(child.Process.Pid), "peak-MiB")
}

func peakMiB(pid int) float64 {
	_, peak, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
	var kiB float64
	must(fmt.Sscan(peak, &kiB))
	return kiB / 1024
}
