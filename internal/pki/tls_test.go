package pki

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

type outcome struct {
	seen           Identity
	client, server error
}

// handshake connects the two configs over loopback.
func handshake(t *testing.T, client, server *tls.Config) outcome {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	served := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() { served <- o }()
		var raw net.Conn
		if raw, o.server = listener.Accept(); o.server != nil {
			return
		}
		conn := tls.Server(raw, server)
		defer func() { _ = conn.Close() }()
		if o.server = conn.Handshake(); o.server == nil {
			o.seen, o.server = IdentityOf(conn.ConnectionState().PeerCertificates[0])
		}
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		_, err = io.ReadAll(conn)
		_ = conn.Close()
	}
	o := <-served
	o.client = err
	return o
}

func TestEveryRoleReachesEveryNode(t *testing.T) {
	ca := newCA(t, "prod")
	for _, from := range []Role{Operator, ControlPlane, Worker} {
		for _, to := range []Role{ControlPlane, Worker} {
			got := handshake(t, issue(t, ca, from).ClientTLS(), issue(t, ca, to).ServerTLS())
			if want := (outcome{seen: Identity{Cluster: "prod", Role: from, Generation: 1}}); got != want {
				t.Errorf("%s to %s: %+v", from, to, got)
			}
		}
	}
}

func TestClientChecksTheServer(t *testing.T) {
	ca := newCA(t, "prod")
	client := issue(t, ca, Operator)
	for name, c := range map[string]struct {
		config *tls.Config
		server Credential
		want   error
	}{
		"an operator is no node":          {client.ClientTLS(), issue(t, ca, Operator), ErrWrongRole},
		"a worker is no control plane":    {client.ControlPlaneClientTLS(), issue(t, ca, Worker), ErrWrongRole},
		"a control plane is":              {client.ControlPlaneClientTLS(), issue(t, ca, ControlPlane), nil},
		"another cluster of the one name": {client.ClientTLS(), issue(t, newCA(t, "prod"), ControlPlane), ErrOtherCluster},
	} {
		if got := handshake(t, c.config, c.server.ServerTLS()); !errors.Is(got.client, c.want) {
			t.Errorf("%s: got %v, want %v", name, got.client, c.want)
		}
	}
}

func TestServerChecksTheClient(t *testing.T) {
	ca := newCA(t, "prod")
	foreign := issue(t, newCA(t, "prod"), Operator).ClientTLS().Certificates
	for name, change := range map[string]func(*tls.Config){
		"no certificate":  func(c *tls.Config) { c.Certificates = nil },
		"another cluster": func(c *tls.Config) { c.Certificates = foreign },
		"TLS 1.2":         func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS12 },
	} {
		client := issue(t, ca, Operator).ClientTLS()
		change(client)
		if got := handshake(t, client, issue(t, ca, ControlPlane).ServerTLS()); got.server == nil {
			t.Errorf("%s: admitted as %v", name, got.seen)
		}
	}
}

func TestNodeWithAWrongClockIsReachable(t *testing.T) {
	ca := newCA(t, "prod")
	for _, year := range []int{1970, 2200} {
		server := issue(t, ca, ControlPlane).ServerTLS()
		server.Time = func() time.Time { return time.Date(year, time.January, 1, 0, 0, 9, 0, time.UTC) }
		if got := handshake(t, issue(t, ca, Operator).ClientTLS(), server); got.server != nil || got.client != nil {
			t.Errorf("in %d: %+v", year, got)
		}
	}
}
