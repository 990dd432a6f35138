package balancer

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func selfSigned(t *testing.T, name string) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}

// apiServer answers /readyz with a status, and all else with its name.
type apiServer struct {
	addr   netip.AddrPort
	status atomic.Int32
}

// site is a balancer whose rounds of probes the test runs.
type site struct {
	*pool
	t           *testing.T
	front       string
	certificate tls.Certificate
	logged      strings.Builder
}

func newSite(t *testing.T) *site {
	root, front := host.Root(t.TempDir()), listen(t)
	s := &site{t: t, front: front.Addr().String(), certificate: selfSigned(t, serverName)}
	s.pool = &pool{root: root, log: slog.New(slog.NewTextHandler(&s.logged, nil)), probe: newProber(root).probe}
	go func() { _ = s.serve(t.Context(), front) }()
	return s
}

func (s *site) trust(certificates ...tls.Certificate) {
	var bundle []byte
	for _, c := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate[0]})...)
	}
	must(s.t, s.root.WriteFile(caPath, bundle, 0o644))
}

func (s *site) start(name string, certificate tls.Certificate) *apiServer {
	api := &apiServer{}
	api.status.Store(http.StatusOK)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			w.WriteHeader(int(api.status.Load()))
		}
		_, _ = io.WriteString(w, name)
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	s.t.Cleanup(server.Close)
	api.addr = netip.MustParseAddrPort(server.Listener.Addr().String())
	return api
}

func (s *site) list(servers ...*apiServer) {
	var addrs []netip.AddrPort
	for _, server := range servers {
		addrs = append(addrs, server.addr)
	}
	must(s.t, WriteServers(s.root, addrs))
}

func (s *site) rounds(n int) {
	for range n {
		s.refresh(s.t.Context())
	}
}

func (s *site) connect() *tls.Conn {
	conn, err := tls.Dial("tcp", s.front, &tls.Config{InsecureSkipVerify: true})
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// ask returns the name of the server behind a connection, or "" if that is closed.
func ask(conn *tls.Conn) string {
	_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	name, _ := io.ReadAll(response.Body)
	return string(name)
}

func (s *site) wantNewConnectionsAt(want string) {
	s.t.Helper()
	var names []string
	for range 6 {
		names = append(names, ask(s.connect()))
	}
	slices.Sort(names)
	if got := strings.Join(slices.Compact(names), ""); got != want {
		s.t.Errorf("new connections reach %q, want %q", got, want)
	}
}

func (s *site) wantClosed(conn *tls.Conn) {
	s.t.Helper()
	must(s.t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.Copy(io.Discard, conn); err != nil {
		s.t.Errorf("the connection was not closed: %v", err)
	}
}

func (s *site) wantLogged(text string, times int) {
	s.t.Helper()
	if got := strings.Count(s.logged.String(), text); got != times {
		s.t.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &s.logged)
	}
}

func TestOnlyReadyServersGetNewConnections(t *testing.T) {
	s := newSite(t)
	misnamed := selfSigned(t, "other")
	a, b := s.start("a", s.certificate), s.start("b", s.certificate)
	s.list(a, b, s.start("x", selfSigned(t, serverName)), s.start("y", misnamed))
	s.rounds(1)
	s.wantNewConnectionsAt("abxy")

	s.trust(s.certificate, misnamed)
	for status, want := range map[int32]string{200: "ab", 401: "ab", 403: "ab", 500: "a", 302: "a"} {
		b.status.Store(status)
		s.rounds(1)
		s.wantNewConnectionsAt(want)
	}
}

func TestConnectionsLeaveAFailingServerOnlyForABetterOne(t *testing.T) {
	s := newSite(t)
	s.trust(s.certificate)
	a, b := s.start("a", s.certificate), s.start("b", s.certificate)
	s.list(a)
	conn := s.connect()
	s.list(a, b)
	probe := func(n int, statusA, statusB int32) {
		a.status.Store(statusA)
		b.status.Store(statusB)
		s.rounds(n)
	}
	probe(maxStrikes-1, 500, 200)
	probe(1, 200, 200)
	probe(2*maxStrikes, 500, 500)
	probe(maxStrikes-1, 500, 200)
	s.wantLogged("closing", 0)
	if ask(conn) != "a" {
		t.Fatal("the connection was closed early")
	}
	probe(1, 500, 200)
	s.wantClosed(conn)
	probe(maxStrikes, 500, 200)
	s.wantLogged("closing", 1)
	s.wantLogged("not ready", 3)
	probe(1, 200, 200)
	s.wantNewConnectionsAt("ab")
}

func TestTheListIsFollowedUnlessDamaged(t *testing.T) {
	s := newSite(t)
	s.trust(s.certificate)
	s.list(s.start("a", s.certificate))
	conn := s.connect()
	damages := []string{"{", `{"servers": []}`, `{"servers": [""]}`}
	for _, text := range damages {
		must(t, s.root.WriteFile(ServersPath, []byte(text), 0o644))
		s.rounds(2)
		s.wantNewConnectionsAt("a")
	}
	s.wantLogged("cannot read the list", len(damages))
	if ask(conn) != "a" {
		t.Fatal("a damaged list closed the connection")
	}
	s.list(s.start("b", s.certificate))
	s.rounds(1)
	s.wantClosed(conn)
	s.wantNewConnectionsAt("b")
}

func TestASilentServerIsLeftInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost, other := netip.MustParseAddrPort("192.0.2.1:6443"), netip.MustParseAddrPort("192.0.2.2:6443")
		var off atomic.Bool
		p := &pool{root: host.Root(t.TempDir()), log: slog.New(slog.DiscardHandler), probe: func(ctx context.Context, addr netip.AddrPort) error {
			if addr == lost && off.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		}}
		must(t, WriteServers(p.root, []netip.AddrPort{lost, other}))
		go p.watch(t.Context())
		synctest.Wait()
		p.mu.Lock()
		life, start := p.servers[0].life, time.Now()
		p.mu.Unlock()
		off.Store(true)
		<-life.Done()
		if took := time.Since(start); took > 15*time.Second || took < 2*probeTimeout {
			t.Errorf("its connections closed after %s", took)
		}
	})
}
