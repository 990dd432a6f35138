package member

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const lookupLimit = 5 * time.Second

// Peer is a control plane, as a machine calls it.
type Peer interface {
	Ask(context.Context, nodeapi.Question) (nodeapi.Answer, string, error)
	Join(context.Context, nodeapi.JoinRequest) (nodeapi.Admission, error)
	CatchUp(context.Context, nodeapi.CatchUpRequest) (nodeapi.CatchUp, error)
	RunningImage(ctx context.Context, write func(io.Writer) error, read func(io.Reader) error) error
	Etcd(context.Context, nodeapi.EtcdRequest) (nodeapi.EtcdSeat, error)
	Sync(context.Context, nodeapi.SyncRequest) (nodeapi.Sync, error)
}

// ErrNoPeers means that a machine knows of no control plane but itself.
var ErrNoPeers = errors.New("no other control plane is known; set controlPlane.peers, and make the config again")

// Call tries the other control planes in turn. If none grants the call, it returns the error that
// tells most.
func Call[T any](ctx context.Context, m *Member, call func(Peer) (T, error)) (T, error) {
	var none T
	best := ErrNoPeers
	for host := range m.hosts(ctx) {
		answer, err := call(m.Dial(host))
		if err == nil {
			return answer, nil
		}
		if weight(err) > weight(best) {
			best = err
		}
		if weight(err) == verdict || ctx.Err() != nil {
			break
		}
	}
	return none, best
}

// How much an error tells. A verdict comes from the cluster's records, so every control plane gives it.
const (
	unasked = iota
	silence
	unready
	refusal
	verdict
)

func weight(err error) int {
	switch code := nodeapi.CodeOf(err); {
	case errors.Is(err, ErrNoPeers):
		return unasked
	case errors.Is(err, nodeapi.ErrUnreachable):
		return silence
	case code == nodeapi.CodeNotReady || code == nodeapi.CodeBusy:
		return unready
	case code == nodeapi.CodeRemoved || code == nodeapi.CodeUnknownMachine:
		return verdict
	}
	return refusal
}

// Passing reports whether waiting is all that an error calls for.
func Passing(err error) bool { return weight(err) == silence || weight(err) == unready }

// hosts yields the control planes that have joined, then those that may have, then the endpoint.
// Each group is shuffled, to spread the load.
func (m *Member) hosts(ctx context.Context) func(func(string) bool) {
	known, settings := m.options.Store.Get(), m.options.Config.ControlPlane
	groups := []func() []string{
		func() []string { return texts(known.Record.ControlPlanes) },
		func() []string { return slices.Concat(known.Record.Peers, settings.Peers) },
		func() []string { return m.lookUp(ctx, known.Record.Discovery.DNS, settings.Discovery.DNS) },
		func() []string { return []string{m.EndpointHost()} },
	}
	return func(yield func(string) bool) {
		seen := append(texts(known.Addresses), "")
		for _, group := range groups {
			hosts := group()
			rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
			for _, host := range hosts {
				if !slices.Contains(seen, host) && !yield(host) {
					return
				}
				seen = append(seen, host)
			}
		}
	}
}

// lookUp returns a name that does not resolve as it is, so that dialling it gives the reason.
func (m *Member) lookUp(ctx context.Context, names ...string) (hosts []string) {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		if addrs, err := m.options.Resolve(ctx, name); err == nil {
			hosts = append(hosts, texts(addrs)...)
		} else {
			hosts = append(hosts, name)
		}
	}
	return hosts
}

// EndpointHost returns the host of controlPlane.endpoint, or else the VIP, or "".
func (m *Member) EndpointHost() string {
	settings := m.options.Config.ControlPlane
	host, _, _ := net.SplitHostPort(settings.Endpoint)
	if host == "" && settings.VIP.IsValid() {
		return settings.VIP.String()
	}
	return host
}

func texts(addrs []netip.Addr) []string {
	out := make([]string, len(addrs))
	for i, addr := range addrs {
		out[i] = addr.Unmap().String()
	}
	return out
}
