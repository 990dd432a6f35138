package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

// fakeMachine's fields change under its site's lock.
type fakeMachine struct {
	site   *fakeSite
	server *httptest.Server
	name   string
	// id is the machine that the cluster lists under the name.
	id   string
	role pki.Role
	addr netip.Addr

	status nodeapi.Status
	// joined means that the cluster lists it.
	joined, off bool
	// hung takes calls and never answers.
	hung bool
	// apiDown means that its own API server is, while etcd and the others are well.
	apiDown  bool
	endpoint string
	log      string
	bundle   []byte
	// asked runs after each call for the status.
	asked func()
	fakeChanges
}

// blank starts a machine that has joined nothing.
func (s *fakeSite) blank(name string, role pki.Role) *fakeMachine {
	s.t.Helper()
	if runtime.GOOS != "linux" {
		s.t.Skip("only Linux has more than one loopback address")
	}
	m := &fakeMachine{site: s, name: name, id: "id-" + name, role: role, addr: s.nextAddress(), asked: func() {}}
	m.status = nodeapi.Status{
		Cluster: "lab", MachineID: "id-" + name, Name: name, Role: string(role), Addresses: []netip.Addr{m.addr}, Generation: 1, Oldest: 1,
		Image: nodeapi.Image{Profile: "flannel", Versions: map[string]string{"kubernetes": "v1.36.3"}},
		Step:  nodeapi.Step{Number: 5, Total: 12, Name: "cluster"},
	}
	credential, err := s.ca.Issue(role, 1)
	if err != nil {
		s.t.Fatal(err)
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(m.addr, nodeapi.Port).String())
	if err != nil {
		s.t.Fatal(err)
	}
	m.server = &httptest.Server{Listener: listener, TLS: credential.ServerTLS(), Config: &http.Server{Handler: m, ErrorLog: log.New(io.Discard, "", 0)}}
	m.server.StartTLS()
	s.t.Cleanup(m.server.Close)
	s.set(func() { s.machines = append(s.machines, m) })
	return m
}

func (s *fakeSite) member(name string, role pki.Role) *fakeMachine {
	s.t.Helper()
	m := s.blank(name, role)
	s.set(m.join)
	return m
}

func (m *fakeMachine) join() {
	m.joined, m.status.ClusterID, m.status.Ready, m.status.Revision = true, "c-1", true, "r1"
	if m.role == pki.ControlPlane {
		m.status.Etcd = &nodeapi.EtcdStatus{State: nodeapi.EtcdVoter}
	}
}

func (m *fakeMachine) powerOff() {
	m.site.set(func() { m.off = true })
	m.server.Close()
}

// fakeOrder has the fields of all orders.
type fakeOrder struct {
	nodeapi.RemovalOrder
	Reset        bool
	Without      []string
	Peers        []string
	Discovery    nodeapi.Discovery
	ControlPlane *nodeapi.KeyPair
	Worker       *nodeapi.KeyPair
	Oldest       int
}

func (m *fakeMachine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var hung bool
	if m.site.set(func() { hung = m.hung }); hung {
		<-r.Context().Done()
		return
	}
	m.site.set(func() { m.answer(w, r.URL.Path, body) })
}

func (m *fakeMachine) answer(w http.ResponseWriter, path string, body []byte) {
	s, encoder := m.site, json.NewEncoder(w)
	var order fakeOrder
	_ = json.Unmarshal(body, &order)
	if path == s.refuse && !order.DryRun {
		s.refuse = ""
		w.WriteHeader(http.StatusConflict)
		_ = encoder.Encode(nodeapi.Error{Code: nodeapi.CodeConflict, Message: "not \x1b[2Jnow"})
		return
	}
	if path == nodeapi.RemovalPath && !slices.ContainsFunc(s.machines, func(m *fakeMachine) bool { return m.name == order.Name }) {
		w.WriteHeader(http.StatusNotFound)
		_ = encoder.Encode(nodeapi.Error{Code: nodeapi.CodeNotFound, Message: "no such node"})
		return
	}
	if path == nodeapi.RemovalPath && m.apiDown {
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = encoder.Encode(nodeapi.Error{Code: nodeapi.CodeNotReady, Message: "cannot use Kubernetes"})
		return
	}
	if m.answerDayTwo(w, path, body) {
		return
	}
	switch path {
	case nodeapi.StatusPath:
		_ = encoder.Encode(m.status)
		m.asked()
	case nodeapi.RefreshPath:
		m.status.Removed, m.status.Generation, m.status.Oldest = !m.joined, s.record.Generation, s.record.Oldest
		_ = encoder.Encode(m.status)
	case nodeapi.NodesPath:
		_ = encoder.Encode(s.nodes())
		if s.listed != nil {
			s.listed()
		}
	case nodeapi.AdminCertificatePath:
		_ = encoder.Encode(nodeapi.Certificate{Cluster: "lab", Endpoint: m.endpoint, Port: 6443})
	case nodeapi.LogsPath:
		fmt.Fprintf(w, "log of %s: %s\n%s", m.name, body, m.log)
	case nodeapi.SupportPath:
		_, _ = w.Write(m.bundle)
	default:
		what, carryOut := m.obey(path, order)
		if !order.DryRun {
			carryOut()
			s.orders = append(s.orders, m.name+" "+what)
			if s.mute {
				panic(http.ErrAbortHandler)
			}
		}
		_ = encoder.Encode(nodeapi.Outcome{Actions: []string{what}})
	}
}

func (m *fakeMachine) obey(path string, order fakeOrder) (what string, carryOut func()) {
	s := m.site
	switch path {
	case nodeapi.RemovalPath:
		if order.MachineID != "id-"+order.Name && order.MachineID != nodeapi.NoMachine {
			s.t.Errorf("the order to remove %s is for the machine %q", order.Name, order.MachineID)
		}
		return fmt.Sprintf("remove %s replace=%t drain=%s", order.Name, order.Replace, order.Drain), func() {
			for _, other := range s.machines {
				other.joined = other.joined && other.name != order.Name
			}
		}
	case nodeapi.PowerPath:
		return fmt.Sprintf("power %s reset=%t removed=%t", order.MachineID, order.Reset, m.status.Removed), func() {}
	case nodeapi.PeersPath:
		return fmt.Sprint("peers ", order.Peers, order.Discovery), func() { s.record.Peers, s.record.Discovery = order.Peers, order.Discovery }
	case nodeapi.CredentialsPath:
		generation := max(s.generationOf(order.ControlPlane, pki.ControlPlane), s.generationOf(order.Worker, pki.Worker))
		return fmt.Sprintf("credentials generation=%d oldest=%d", generation, order.Oldest), func() {
			s.record.Generation, s.record.Oldest = max(s.record.Generation, generation), max(s.record.Oldest, order.Oldest)
		}
	}
	return fmt.Sprint(path, " ", order.Without), func() {}
}

func (s *fakeSite) generationOf(pair *nodeapi.KeyPair, role pki.Role) int {
	if pair == nil {
		return 0
	}
	credential, err := pki.LoadCredential(s.ca.CertPEM(), pair.Certificate, pair.Key)
	if err != nil || credential.Identity().Role != role {
		s.t.Errorf("got %v for a %s: %v", credential, role, err)
	}
	return credential.Identity().Generation
}

func (s *fakeSite) nodes() nodeapi.Nodes {
	list := nodeapi.Nodes{Record: s.record, Stale: s.stale}
	for _, m := range s.machines {
		node := nodeapi.Node{Name: m.name, Role: string(m.role), Pool: m.status.Pool, MachineID: m.id, Addresses: []netip.Addr{m.addr}, Kubernetes: "Ready", Status: &m.status}
		if m.off || m.hung {
			node.Kubernetes, node.Status, node.Unreachable = "Unknown", nil, "no route to host"
		}
		if s.stale {
			node.Kubernetes = ""
		}
		// A peer that has not joined comes without an ID, and without an answer under its entry.
		if !m.joined {
			node.MachineID, node.Kubernetes = "", ""
		}
		if !m.joined && node.Status == nil {
			node.Name, node.Addresses = m.name+".lab.test", nil
		}
		if m.joined || m.role == pki.ControlPlane && strings.HasPrefix(m.name, "cp") {
			list.Nodes = append(list.Nodes, node)
		}
	}
	return list
}
