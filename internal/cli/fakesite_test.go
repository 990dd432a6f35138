package cli

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

const threePeers = "controlPlane: {peers: [cp1.lab.test, cp2.lab.test, cp3.lab.test]}\n"

// fakeSite is a cluster's folder, and machines on loopback that speak the node API. Its DNS knows
// NAME.lab.test, and all.lab.test for the control planes.
type fakeSite struct {
	t  *testing.T
	ca pki.CA

	mu       sync.Mutex
	machines []*fakeMachine
	record   nodeapi.Record
	stale    bool
	// orders lists the calls that changed something, as "MACHINE WHAT".
	orders []string
	// refuse names a path whose next call in earnest fails.
	refuse string
	// mute has orders carried out, and their answers lost.
	mute bool
	fakeLedger
}

func newFakeSite(t *testing.T, settings string) *fakeSite {
	t.Helper()
	enterFolderWithBase(t)
	expectExit(t, 0, "init lab --profile base.yaml")
	s := &fakeSite{t: t, record: nodeapi.Record{Generation: 1, Oldest: 1}}
	s.writeFile(settings)
	cert, _ := os.ReadFile("secrets/ca.crt")
	key, _ := os.ReadFile("secrets/ca.key")
	var err error
	if s.ca, err = pki.LoadCA(cert, key); err != nil {
		t.Fatal(err)
	}
	system := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = system })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go s.serveDNS(server)
		return client, nil
	}}
	return s
}

// newFakeCluster has three control planes and a worker, all ready.
func newFakeCluster(t *testing.T) (s *fakeSite, cp1, cp2, cp3, w1 *fakeMachine) {
	t.Helper()
	s = newFakeSite(t, threePeers)
	return s, s.member("cp1", pki.ControlPlane), s.member("cp2", pki.ControlPlane), s.member("cp3", pki.ControlPlane), s.member("w1", pki.Worker)
}

func (s *fakeSite) writeFile(settings string) {
	s.t.Helper()
	if err := os.WriteFile(cluster.FileName, []byte("apiVersion: imgctl/v1\nkind: Cluster\nname: lab\nprofile: cilium-kpr\n"+settings), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *fakeSite) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// run runs a command line, and checks that each text is in what it printed on either stream.
func (s *fakeSite) run(exit int, line string, texts ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, progress strings.Builder
	got := Run(s.t.Context(), strings.Fields(line), &out, &progress)
	all := strings.Join(strings.Fields(out.String()+progress.String()), " ")
	if got != exit {
		s.t.Fatalf("%s: exit %d, want %d:\n%s%s", line, got, exit, &out, &progress)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			s.t.Errorf("%s: %q is not in:\n%s%s", line, text, &out, &progress)
		}
	}
	return out.String(), progress.String()
}

// expectOrders checks the orders since it was last called.
func (s *fakeSite) expectOrders(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.orders, want) {
		s.t.Errorf("the machines got the orders %q, want %q", s.orders, want)
	}
	s.orders = nil
}

// nextAddress differs from process to process, as the node API's port is fixed.
func (s *fakeSite) nextAddress() netip.Addr {
	pid := os.Getpid()
	return netip.AddrFrom4([4]byte{127, byte(128 + pid>>8%127), byte(pid), byte(len(s.machines) + 1)})
}

func (s *fakeSite) serveDNS(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	var message dnsmessage.Message
	if query, _ := io.ReadAll(io.LimitReader(conn, int64(size))); message.Unpack(query) != nil {
		return
	}
	question := message.Questions[0]
	message.Response, message.Authoritative, message.Additionals = true, true, nil
	s.set(func() {
		for _, m := range s.machines {
			name := question.Name.String()
			if question.Type == dnsmessage.TypeA && (name == fmt.Sprintf("%s.lab.test.", m.name) || name == "all.lab.test." && m.role == pki.ControlPlane) {
				message.Answers = append(message.Answers, dnsmessage.Resource{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: m.addr.As4()},
				})
			}
		}
	})
	answer, _ := message.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
}
