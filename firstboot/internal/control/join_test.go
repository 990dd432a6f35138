package control

import (
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestWorkerGetsACertificateForItsOwnNameAndNoKeys(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		w := s.box(pki.Worker, "w1", at(21))
		admission := must(s.join(w))
		block, _ := pem.Decode([]byte(admission.Kubelet))
		cert, roots := must(x509.ParseCertificate(block.Bytes)), x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(admission.CA))
		must(cert.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: time.Now().Add(-time.Hour), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}))
		if cert.Subject.String() != "CN=system:node:w1,O=system:nodes" || admission.Keys != nil || admission.ClusterID != "c1" || admission.Founder != s.founder.MachineID {
			t.Errorf("got %s in %+v", cert.Subject, admission)
		}
		time.Sleep(time.Hour)
		if writes := writesOf(s.api.during(func() { must(s.join(w)) })); len(writes) > 0 {
			t.Errorf("a repeat wrote %v", writes)
		}
	})
}

func TestJoinRefusesAndWritesNothing(t *testing.T) {
	type refusal struct {
		change func(*box)
		code   nodeapi.Code
		words  string
	}
	addrs := func(texts ...string) func(*box) {
		return func(b *box) {
			b.request.Addresses = nil
			for _, text := range texts {
				b.Source = netip.MustParseAddr(text)
				b.request.Addresses = append(b.request.Addresses, b.Source)
			}
		}
	}
	label := func(key, value string) func(*box) {
		return func(b *box) { b.request.Labels = map[string]string{key: value} }
	}
	annotation := func(key, value string) func(*box) {
		return func(b *box) { b.request.Annotations = map[string]string{key: value} }
	}
	cases := []refusal{
		{func(b *box) { b.Role = pki.Operator }, nodeapi.CodeForbidden, "only a machine"},
		{func(b *box) { b.MachineID = "" }, nodeapi.CodeForbidden, "only a machine"},
		{func(b *box) { b.request.Time = time.Now().Add(301 * time.Second) }, nodeapi.CodeClock, "2000-01-01T00:05:01Z and the control plane's says 2000-01-01T00:00:00Z"},
		{func(b *box) { b.request.Time = time.Unix(0, 0) }, nodeapi.CodeClock, "1970"},
		{func(b *box) { b.request.ClusterID = "c2" }, nodeapi.CodeConflict, `"c2"`},
		{func(b *box) { b.request.Fixed["network.dnsDomain"] = "k8s" }, nodeapi.CodeConflict, `network.dnsDomain is "k8s" here and "cluster.local"`},
		{func(b *box) { b.request.Fixed = nil }, nodeapi.CodeInvalid, "settings"},
		{func(b *box) { b.request.Kubernetes = "v1.37.0" }, nodeapi.CodeConflict, "1.33 to 1.36"},
		{func(b *box) { b.request.Kubernetes = "v1.32.9" }, nodeapi.CodeConflict, "1.33 to 1.36"},
		{func(b *box) { b.Role, b.request.Kubernetes = pki.ControlPlane, "v1.35.0" }, nodeapi.CodeConflict, "only with 1.36"},
		{func(b *box) { b.request.Kubernetes = "latest" }, nodeapi.CodeInvalid, "version"},
		{func(b *box) { b.request.CSR = "" }, nodeapi.CodeInvalid, "not PEM"},
		{func(b *box) { b.request.Pool = "a b" }, nodeapi.CodeInvalid, "pool"},
		{func(b *box) { b.request.RemoveAfter = -1 }, nodeapi.CodeInvalid, "negative"},
		{func(b *box) { b.request.Name = "cp1" }, nodeapi.CodeConflict, "name of a control-plane"},
		{func(b *box) { b.Role = pki.ControlPlane }, nodeapi.CodeConflict, "imgctl apply"},
		{func(b *box) { b.request.Addresses[0] = at(22) }, nodeapi.CodeConflict, "claims the address 192.0.2.22"},
		{addrs(), nodeapi.CodeInvalid, "one address"},
		{addrs("192.0.2.21", "192.0.2.22"), nodeapi.CodeInvalid, "each family"},
		{label(kube.ControlPlaneLabel, ""), nodeapi.CodeForbidden, "label"},
		{label("node-role.kubernetes.io/master", ""), nodeapi.CodeForbidden, "label"},
		{label("a/b/c", ""), nodeapi.CodeInvalid, "label"},
		{label("tier", "a b"), nodeapi.CodeInvalid, "label"},
		{annotation("example.com/a", ""), nodeapi.CodeInvalid, "imgctl/NAME"},
		{annotation("imgctl/a", strings.Repeat("a", maxMarks)), nodeapi.CodeInvalid, "exceed"},
	}
	for _, name := range []string{"", "W1", "../record", "a?b", strings.Repeat("a", 64)} {
		cases = append(cases, refusal{func(b *box) { b.request.Name = name }, nodeapi.CodeInvalid, "cannot be a node's name"})
	}
	for _, name := range strings.Fields(`kubernetes kubernetes.default kubernetes.default.svc.cluster.local localhost api.example.com
		k8s.example.com a.api.example.com cp3.example.com cp3 spare 10.96.0.1`) {
		cases = append(cases, refusal{func(b *box) { b.request.Name = name }, nodeapi.CodeForbidden, "named " + name})
	}
	for _, addr := range strings.Fields("0.0.0.0 224.0.0.1 fe80::1 ::ffff:192.0.2.2 2001:db8::1%eth0") {
		cases = append(cases, refusal{addrs(addr), nodeapi.CodeInvalid, "cannot be a node's address"})
	}
	for _, addr := range strings.Fields("127.0.0.1 ::1 10.96.0.1 192.0.2.1 192.0.2.2 192.0.2.3 192.0.2.8 192.0.2.9") {
		cases = append(cases, refusal{addrs(addr), nodeapi.CodeForbidden, "address " + addr})
	}
	inSite(t, func(t *testing.T, s *site) {
		for _, tc := range cases {
			b := s.box(pki.Worker, "w1", at(21))
			tc.change(b)
			calls := s.api.during(func() {
				admission, err := s.join(b)
				s.refused(err, tc.code, tc.words)
				if admission.Keys != nil || admission.Kubelet != "" {
					t.Errorf("%s: the refusal came with credentials", tc.words)
				}
			})
			if writes := writesOf(calls); len(writes) > 0 {
				t.Errorf("%s: wrote %v", tc.words, writes)
			}
		}
	})
}

func TestJoinTakesWhatIsAtTheLimits(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		w := s.box(pki.Worker, "b.a.api.example.com", at(21))
		w.request.Kubernetes, w.request.Time = "v1.33.0", time.Now().Add(-maxClockGap)
		w.request.Fixed["of.a.later.release"] = "x"
		if _, err := s.join(w); err != nil {
			t.Error(err)
		}
	})
}

func TestWorkerIsHeldToTheOldestAPIServer(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.node.Image.Versions["kubernetes"] = "v1.37.0"
		w := s.box(pki.Worker, "w1", at(21))
		w.request.Kubernetes = "v1.37.0"
		s.refused(errOf(s.join(w)), nodeapi.CodeConflict, "1.34 to 1.36")
	})
}

func TestEachAddressIsProven(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		second := netip.MustParseAddr("2001:db8::21")
		w := s.box(pki.Worker, "w1", at(21))
		w.Source, w.request.Addresses = at(200), []netip.Addr{at(21), second}
		s.refused(errOf(s.join(w)), nodeapi.CodeConflict, "2001:db8::21", "unreachable")
		s.box(pki.Worker, "w2", second)
		s.refused(errOf(s.join(w)), nodeapi.CodeConflict, "another machine answers")
		s.boxes[second] = w
		must(s.join(w))
	})
}

func TestNothingIsServedBeforeTheFounderHasRegistered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		w := s.box(pki.Worker, "w1", at(21))
		s.refused(errOf(s.join(w)), nodeapi.CodeNotReady, "founder")
		s.refused(errOf(s.sync(s.founder)), nodeapi.CodeNotReady, "founder")
		check(s.Tend(s.ctx))
		if nodes := must(s.Nodes(s.ctx)); !nodes.Stale || len(nodes.Nodes) != 3 || nodes.Nodes[0].Name != "cp1" {
			t.Errorf("got %+v", nodes)
		}
		check(s.Register(s.ctx, s.founder.request))
		must(s.join(w))
		if writes := writesOf(s.api.during(func() { check(s.Register(s.ctx, s.founder.request)) })); len(writes) > 0 {
			t.Errorf("the next boot wrote %v", writes)
		}
	})
}

func TestAJoinerIsToldOfALostQuorum(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.api.down = true
		for state, want := range map[nodeapi.EtcdState]string{nodeapi.EtcdVoter: "cannot use Kubernetes", nodeapi.EtcdNoQuorum: "etcd has no quorum"} {
			s.db.state = state
			if _, err := s.join(s.box(pki.ControlPlane, "cp2", at(2))); nodeapi.CodeOf(err) != nodeapi.CodeNotReady || !strings.Contains(err.Error(), want) {
				t.Errorf("with etcd %s, got %v", state, err)
			}
		}
	})
}
