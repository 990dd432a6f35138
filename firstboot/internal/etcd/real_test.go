package etcd

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

var etcdProgram = flag.String("etcd", "", "the path of a real etcd, to test against on 127.0.77.1 to 3")

// trio runs real etcd processes that share one certificate.
type trio struct {
	t         *testing.T
	dir       string
	transport *http.Transport
	stop      map[int]func()
}

func loopback(n int) netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 77, byte(n)}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTrio(t *testing.T) *trio {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "etcd"
	// Peers check the address that a connection comes from.
	template.IPAddresses = append(template.IPAddresses, []byte{127, 0, 0, 1}, loopback(1).AsSlice(), loopback(2).AsSlice(), loopback(3).AsSlice())
	pair := append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{must(tls.X509KeyPair(pair, pair))}}
	config.RootCAs.AddCert(config.Certificates[0].Leaf)
	r := &trio{t: t, dir: t.TempDir(), transport: &http.Transport{TLSClientConfig: config}, stop: map[int]func(){}}
	certificate, _ := pem.Decode(pair)
	if err := errors.Join(os.WriteFile(filepath.Join(r.dir, "pair"), pair, 0o600),
		os.WriteFile(filepath.Join(r.dir, "ca"), pem.EncodeToMemory(certificate), 0o600)); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *trio) client(n int) *Client { return NewClient(loopback(n), r.transport) }

func (r *trio) start(n int, state string, members map[string]string) {
	var initial []string
	for name, url := range members {
		initial = append(initial, name+"="+url)
	}
	name, peerURL, clientURL := fmt.Sprint("cp", n), PeerURL(loopback(n)), fmt.Sprintf("https://%s:%d", loopback(n), clientPort)
	cmd := exec.Command(*etcdProgram, "--name="+name, "--data-dir="+name, "--initial-cluster-state="+state, "--initial-cluster="+strings.Join(initial, ","),
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-metrics-urls="+fmt.Sprintf("http://%s:2381", loopback(n)), "--client-cert-auth", "--cert-file=pair", "--key-file=pair", "--trusted-ca-file=ca",
		"--peer-client-cert-auth", "--peer-cert-file=pair", "--peer-key-file=pair", "--peer-trusted-ca-file=ca")
	cmd.Dir = r.dir
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.stop[n] = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	r.t.Cleanup(r.stop[n])
}

func (r *trio) wipe(n int) {
	r.stop[n]()
	if err := os.RemoveAll(filepath.Join(r.dir, fmt.Sprint("cp", n))); err != nil {
		r.t.Fatal(err)
	}
}

func (r *trio) await(what string, try func(context.Context) error) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		err := try(r.t.Context())
		r.t.Logf("%s: %s", what, refusal(err))
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			r.t.FailNow()
		}
	}
}

func (r *trio) admit(n, through int, running bool) (seat nodeapi.EtcdSeat) {
	r.await(fmt.Sprintf("admit cp%d, running %t", n, running), func(ctx context.Context) (err error) {
		seat, err = Admit(ctx, r.client(through), Candidate{Name: fmt.Sprint("cp", n), Address: loopback(n), Running: running})
		if err == nil && seat.Voter != running {
			return fmt.Errorf("the seat is %+v", seat)
		}
		return err
	})
	return seat
}

func (r *trio) awaitState(n int, state nodeapi.EtcdState) {
	r.await(fmt.Sprintf("cp%d is %s", n, state), func(ctx context.Context) error {
		if status := r.client(n).Status(ctx); status.State != state {
			return errors.New(string(status.State))
		}
		return nil
	})
}

func (r *trio) wantRefusal(prefix string, err error) {
	r.t.Helper()
	if !strings.HasPrefix(refusal(err), prefix) {
		r.t.Fatalf("got %s, not %s", refusal(err), prefix)
	}
}

func TestRealEtcd(t *testing.T) {
	if *etcdProgram == "" {
		t.Skip("needs -etcd PATH")
	}
	r, ctx := newTrio(t), t.Context()
	r.start(1, "new", map[string]string{"cp1": PeerURL(loopback(1))})
	r.awaitState(1, nodeapi.EtcdLeader)
	if err := errors.Join(r.client(1).Move(ctx, PeerURL(loopback(9))), r.client(1).Move(ctx, PeerURL(loopback(1)))); err != nil {
		t.Fatal(err)
	}
	_, err := Remove(ctx, r.client(1), loopback(1), false)
	r.wantRefusal("conflict", err)

	seat := r.admit(2, 1, false)
	unused, _ := memberAt(must(r.client(1).Members(ctx)), loopback(2))
	r.admit(2, 1, false)
	if again, _ := memberAt(must(r.client(1).Members(ctx)), loopback(2)); again.ID != unused.ID {
		t.Errorf("asking again replaced %s with %s", unused, again)
	}
	_, err = Admit(ctx, r.client(1), Candidate{Name: "cp3", Address: loopback(3)})
	r.wantRefusal("busy", err)
	r.start(2, "existing", seat.Members)
	r.awaitState(2, nodeapi.EtcdLearner)
	r.wipe(2)
	if health := r.client(1).Probe(ctx, []Member{unused}); health[0] != Inactive {
		t.Errorf("a learner that ran and died has health %d", health[0])
	}
	for n := 2; n <= 3; n++ {
		r.start(n, "existing", r.admit(n, n-1, false).Members)
		r.admit(n, n-1, true)
	}

	_, err = Admit(ctx, r.client(2), Candidate{Name: "cp1", Address: loopback(1)})
	r.wantRefusal("not-ready: cp1 has no etcd data", err)
	r.wipe(1)
	r.start(1, "existing", r.admit(1, 2, false).Members)
	r.admit(1, 3, true)

	var snapshot bytes.Buffer
	// etcdutl tells a file with a checksum by its length.
	if err := r.client(1).Snapshot(ctx, &snapshot); err != nil || snapshot.Len()%512 != 32 || !bytes.Contains(snapshot.Bytes(), []byte(PeerURL(loopback(3)))) {
		t.Errorf("the snapshot has %d bytes: %v", snapshot.Len(), err)
	}
	r.await("remove cp3 through itself", func(ctx context.Context) error {
		outcome, err := Remove(ctx, r.client(3), loopback(3), false)
		t.Log(outcome)
		return err
	})
	r.wipe(2)
	_, err = Admit(ctx, r.client(1), Candidate{Name: "cp2", Address: loopback(2)})
	r.wantRefusal("not-ready: etcd has no quorum", err)
	r.awaitState(1, nodeapi.EtcdNoQuorum)
}
