package member

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorker(t *testing.T) (Options, pki.CA) {
	root, ca := host.Root(t.TempDir()), must(pki.NewCA("lab"))
	return Options{
		Root: root, Store: must(state.Open(root)), Credential: must(ca.Issue(pki.Worker, 2)), Config: nodeconfig.Config{Role: nodeconfig.Worker},
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("::ffff:192.0.2.3"), netip.MustParseAddr("192.0.2.1")}, nil
		},
	}, ca
}

func TestKeyIsKeptAndNeverMadeAgain(t *testing.T) {
	options, _ := newWorker(t)
	if first, again := must(Open(options)), must(Open(options)); first.Key.ID() != again.Key.ID() || first.Key.ID() != options.Store.Get().MachineID {
		t.Errorf("the machine was %s and is %s", first.Key.ID(), again.Key.ID())
	}
	if err := options.Root.Remove(keyPath); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(options); err == nil || !strings.Contains(err.Error(), "restore it") || options.Root.Exists(keyPath) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyALaterCredentialOfTheSameRoleIsTaken(t *testing.T) {
	options, ca := newWorker(t)
	m := must(Open(options))
	for want, credentials := range map[bool][]pki.Credential{
		false: {must(ca.Issue(pki.ControlPlane, 4)), must(ca.Issue(pki.Worker, 1)), must(must(pki.NewCA("lab")).Issue(pki.Worker, 4))},
		true:  {must(ca.Issue(pki.Worker, 3))},
	} {
		for _, c := range credentials {
			if err := m.Adopt(nodeapi.Sync{Credential: &nodeapi.KeyPair{Certificate: c.CertPEM(), Key: c.KeyPEM()}}); (err == nil) != want {
				t.Errorf("%s: got %v", c, err)
			}
		}
	}
	if got := must(Open(options)).Credential().Identity(); got.Generation != 3 || got.Role != pki.Worker {
		t.Errorf("after a restart it is the %s", got)
	}
}

func TestConfigSaysWhatWasRevokedBeforeIt(t *testing.T) {
	options, _ := newWorker(t)
	if err := options.Root.WriteFile(nodeconfig.OldestPath, []byte("2\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := must(Open(options)).Oldest(); got != 2 {
		t.Errorf("got %d", got)
	}
}

type namedPeer struct {
	Peer
	host string
}

func TestCallTriesEachHostOnceAndKeepsTheTellingError(t *testing.T) {
	options, _ := newWorker(t)
	options.Config.ControlPlane = nodeconfig.ControlPlaneSettings{
		Peers: []string{"192.0.2.1", "cp2.example"}, Discovery: nodeconfig.Discovery{DNS: "cp.example"}, Endpoint: "api.example:443",
	}
	m := must(Open(options))
	m.Dial = func(host string) Peer { return namedPeer{host: host} }
	if err := m.Adopt(nodeapi.Sync{Record: nodeapi.Record{Serial: 1, ControlPlanes: []netip.Addr{netip.MustParseAddr("192.0.2.1")}}}); err != nil {
		t.Fatal(err)
	}
	clock := &nodeapi.Error{Code: nodeapi.CodeClock}
	answers := map[string]error{
		"192.0.2.1": &nodeapi.Error{Code: nodeapi.CodeNotReady}, "cp2.example": clock, "192.0.2.3": nodeapi.ErrUnreachable, "api.example": nodeapi.ErrUnreachable,
	}
	var asked []string
	_, err := Call(t.Context(), m, func(p Peer) (int, error) {
		asked = append(asked, p.(namedPeer).host)
		return 0, answers[p.(namedPeer).host]
	})
	if !errors.Is(err, clock) || Passing(err) || !slices.Equal(asked, []string{"192.0.2.1", "cp2.example", "192.0.2.3", "api.example"}) {
		t.Errorf("got %v after asking %q", err, asked)
	}
}
