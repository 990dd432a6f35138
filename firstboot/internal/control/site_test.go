package control

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func errOf[T any](_ T, err error) error { return err }

// at returns an address of the site.
func at(host int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(host)}) }

// site is a cluster whose founder, cp1, is under test. Its peers are at 1, 2 and 3, the last by name.
type site struct {
	*Service
	tb      testing.TB
	ctx     context.Context
	api     *fakeAPI
	db      *fakeEtcd
	ca      pki.CA
	founder *box
	dns     map[string][]netip.Addr

	mu    sync.Mutex
	boxes map[netip.Addr]*box
	made  int
	notes []string
}

// inSite runs a test on a clock of its own, once the founder has registered.
func inSite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		check(s.Register(s.ctx, s.founder.request))
		test(t, s)
	})
}

func newSite(tb testing.TB) *site {
	s := &site{
		tb: tb, ctx: tb.Context(), api: &fakeAPI{objects: map[string]object{}}, ca: must(pki.NewCA("lab")),
		db:  &fakeEtcd{members: []etcd.Member{{ID: 1, Name: "cp1", PeerURLs: []string{etcd.PeerURL(at(1))}}}, dead: map[string]bool{}},
		dns: map[string][]netip.Addr{"cp3.example.com": {at(3)}}, boxes: map[netip.Addr]*box{},
	}
	root, kubernetes, credential := host.Root(tb.TempDir()), must(pki.NewCA("kubernetes")), must(s.ca.Issue(pki.ControlPlane, 1))
	for _, path := range SharedKeyPaths {
		data := kubernetes.KeyPEM()
		if strings.HasSuffix(path, ".crt") {
			data = kubernetes.CertPEM()
		}
		check(root.WriteFile(path, data, 0o600))
	}
	config := nodeconfig.Config{Cluster: "lab", Role: nodeconfig.ControlPlane}
	config.Network = nodeconfig.Network{ServiceCIDRs: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12")}, DNSDomain: "cluster.local"}
	config.ControlPlane = nodeconfig.ControlPlaneSettings{
		Peers: []string{"192.0.2.1", "192.0.2.2", "cp3.example.com"}, Names: []string{"spare"}, Endpoint: "API.example.com:443",
		ExtraSANs: []string{"k8s.example.com", "*.api.example.com", "192.0.2.8"}, VIP: at(9), NodeAccess: nodeconfig.AccessLocal,
	}
	s.start(Options{
		Root: root, Store: must(state.Open(root)), Config: config, Image: imagemeta.Image{Versions: map[string]string{"kubernetes": "v1.36.3"}},
		Credential: func() pki.Credential { return credential }, Oldest: func() int { return 1 },
		API:     func() (*kube.Client, error) { return kube.NewClient("api.invalid", s.api), nil },
		Resolve: func(_ context.Context, name string) ([]netip.Addr, error) { return s.dns[name], nil },
		Note: func(note string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.notes = append(s.notes, note)
		},
	})
	s.founder = s.box(pki.ControlPlane, "cp1", at(1))
	check(s.node.Store.Update(func(known *state.State) {
		known.Name, known.MachineID, known.Addresses = "cp1", s.founder.MachineID, s.founder.request.Addresses
		known.Cluster = &state.Cluster{Name: "lab", ID: "c1", Founder: s.founder.MachineID}
	}))
	return s
}

// start starts the service, or starts it again as after a reboot.
func (s *site) start(options Options) {
	s.Service = New(options)
	s.etcd = func() (database, error) { return s.db, nil }
	s.dial = func(host string, _ int) machine {
		addr, err := netip.ParseAddr(host)
		if err != nil && len(s.dns[host]) > 0 {
			addr = s.dns[host][0]
		}
		return s.boxes[addr]
	}
}

// box is a machine. One that is nil does not answer.
type box struct {
	nodeapi.Caller
	request nodeapi.JoinRequest
	hasData bool
	ready   bool
}

// box turns a new machine on, in place of any other at its address.
func (s *site) box(role pki.Role, name string, addr netip.Addr) *box {
	s.made++
	s.boxes[addr] = &box{
		Caller: nodeapi.Caller{Identity: pki.Identity{Cluster: "lab", Role: role, Generation: 1}, MachineID: fmt.Sprintf("%032x", s.made), Source: addr},
		request: nodeapi.JoinRequest{
			Name: name, Addresses: []netip.Addr{addr}, Kubernetes: "v1.36.3", Fixed: s.node.Config.Fixed(),
			CSR: newCSR(x509.CertificateRequest{Subject: pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}}),
		},
	}
	return s.boxes[addr]
}

func newCSR(template x509.CertificateRequest) string {
	der := must(x509.CreateCertificateRequest(rand.Reader, &template, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
}

func (b *box) Ask(_ context.Context, q nodeapi.Question) (nodeapi.Answer, string, error) {
	if b == nil {
		return nodeapi.Answer{}, "", nodeapi.ErrUnreachable
	}
	return nodeapi.Answer{Nonce: q.Nonce, HasEtcdData: b.hasData}, b.MachineID, nil
}

func (b *box) Status(context.Context) (nodeapi.Status, error) {
	if b == nil {
		return nodeapi.Status{}, nodeapi.ErrUnreachable
	}
	return nodeapi.Status{Name: b.request.Name, MachineID: b.MachineID, Ready: b.ready, Waiting: "a quorum"}, nil
}

func (s *site) join(b *box) (nodeapi.Admission, error) {
	request := b.request
	if request.Time.IsZero() {
		request.Time = time.Now()
	}
	return s.Join(s.ctx, b.Caller, request)
}

func (s *site) sync(b *box) (nodeapi.Sync, error) {
	return s.Sync(s.ctx, b.Caller, nodeapi.SyncRequest{Name: b.request.Name, ClusterID: "c1"})
}

func (s *site) seat(b *box, running bool) (nodeapi.EtcdSeat, error) {
	return s.Etcd(s.ctx, b.Caller, nodeapi.EtcdRequest{Name: b.request.Name, ClusterID: "c1", Running: running})
}

// member takes a new machine all the way to Ready.
func (s *site) member(role pki.Role, name string, addr netip.Addr) *box {
	b := s.box(role, name, addr)
	must(s.join(b))
	if role == pki.ControlPlane {
		must(s.seat(b, false))
		b.hasData = true
		s.db.members[len(s.db.members)-1].Name = name
		must(s.seat(b, true))
	}
	s.kubelet(name, addr)
	return b
}

func nodePath(name string) string { return kube.NodesPath + "/" + name }

// kubelet registers a Ready Node.
func (s *site) kubelet(name string, addr netip.Addr) {
	s.api.put(nodePath(name), fmt.Sprintf(`{"status": {"addresses": [{"address": "%s"}], "conditions": [{"type": "Ready", "status": "True"}]}}`, addr))
	s.renew(name, time.Now())
}

func (s *site) renew(name string, when time.Time) {
	s.api.put(kube.LeasesPath+"/"+name, fmt.Sprintf(`{"spec": {"leaseDurationSeconds": 40, "renewTime": %q}}`, when.Format(time.RFC3339Nano)))
}

func (s *site) turnOff(b *box) {
	delete(s.boxes, b.Source)
	s.db.dead[etcd.PeerURL(b.Source)] = true
}

func (s *site) record() nodeapi.Record { return must(s.sync(s.founder)).Record }

func (s *site) refused(err error, code nodeapi.Code, words ...string) {
	s.tb.Helper()
	if nodeapi.CodeOf(err) != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		s.tb.Errorf("got %q (%v), want %q with %q", nodeapi.CodeOf(err), err, code, words)
	}
}
