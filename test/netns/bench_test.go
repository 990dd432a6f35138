//go:build e2e

package netns

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	workers   = 500
	idleLimit = 40
	peakLimit = 100
	// workerRange is the operator's own, so that it can call from each address in it.
	workerRange = "198.18.0.0/16"
)

func BenchmarkFiveHundredWorkers(b *testing.B) {
	s := newSite(b, onePeer+noSigner)
	s.output = io.Discard
	cp1 := s.controlPlane(b, 1)
	bringUp(b, cp1)
	ownRange(b, workerRange)
	secrets, err := cluster.OpenSecrets(filepath.Join(s.dir, "cluster.yaml"))
	must(b, err)
	credential, err := secrets.RoleCredential(pki.Worker)
	must(b, err)
	config, err := nodeconfig.Parse(readFile(b, s.worker(b, 1).path(nodeconfig.Path)))
	must(b, err)
	version := s.status(b).Nodes[0].Status.Image.Versions["kubernetes"]
	cp1.await(b, "etcd: leader")
	idle := cp1.daemonMiB(b, "VmRSS")

	address := netip.MustParsePrefix(workerRange).Addr()
	for b.Loop() {
		b.StopTimer()
		var all errgroup.Group
		start := make(chan struct{})
		for range workers {
			address = address.Next()
			key, err := pki.NewMachineKey()
			must(b, err)
			_, csr, err := nodeapi.NewCSR()
			must(b, err)
			through := relay(b, "127.0.0.1:0", address.String(), fmt.Sprintf("%s:%d", cp1.address, nodeapi.Port))
			client := nodeapi.NewClient(through, credential, nodeapi.AsMachine(key), nodeapi.OnlyControlPlanes())
			request := nodeapi.JoinRequest{Name: "w-" + key.ID(), Addresses: []netip.Addr{address}, Kubernetes: version, Fixed: config.Fixed(), CSR: string(csr)}
			all.Go(func() error {
				for <-start; ; time.Sleep(time.Second + rand.N(2*time.Second)) {
					request.Time = time.Now()
					admission, err := client.Join(b.Context(), request)
					if nodeapi.CodeOf(err) == nodeapi.CodeBusy {
						continue
					}
					if err == nil && !strings.Contains(admission.Kubelet, "BEGIN CERTIFICATE") {
						return fmt.Errorf("%s got no certificate", request.Name)
					}
					return err
				}
			})
		}
		b.StartTimer()
		close(start)
		must(b, all.Wait())
	}

	peak := cp1.daemonMiB(b, "VmHWM")
	b.ReportMetric(idle, "idle-MiB")
	b.ReportMetric(peak, "peak-MiB")
	if idle >= idleLimit || peak >= peakLimit {
		b.Errorf("firstbootd took %.0f MiB when idle and %.0f MiB at most; the limits are %d and %d", idle, peak, idleLimit, peakLimit)
	}
}

func ownRange(b *testing.B, prefix string) {
	loopback, err := netlink.LinkByName("lo")
	must(b, err)
	addresses, err := netlink.ParseIPNet(prefix)
	must(b, err)
	must(b, netlink.RouteReplace(&netlink.Route{
		LinkIndex: loopback.Attrs().Index, Dst: addresses, Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: unix.RT_SCOPE_HOST,
	}))
}

// daemonMiB reads a field of firstbootd's /proc/PID/status.
func (m *machine) daemonMiB(b *testing.B, field string) float64 {
	processes, err := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[0-9]*", m.init.Process.Pid))
	must(b, err)
	for _, process := range processes {
		if argv, _ := os.ReadFile(process + "/cmdline"); string(argv) == "/usr/bin/firstbootd\x00" {
			_, value, _ := strings.Cut(string(readFile(b, process+"/status")), field+":")
			var kiB float64
			_, err := fmt.Sscan(value, &kiB)
			must(b, err)
			return kiB / 1024
		}
	}
	b.Fatal("firstbootd does not run")
	return 0
}
