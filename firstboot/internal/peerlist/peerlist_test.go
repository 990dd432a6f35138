package peerlist

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

func resolve(_ context.Context, name string) ([]netip.Addr, error) {
	records, known := map[string]string{"a.test": "::ffff:192.0.2.1 2001:db8::1", "cp.test": "192.0.2.9 192.0.2.10 ::ffff:192.0.2.9", "empty.test": ""}[name]
	if !known {
		return nil, errors.New("no such host")
	}
	return addrs(records), nil
}

func addrs(text string) []netip.Addr {
	var all []netip.Addr
	for field := range strings.FieldsSeq(text) {
		all = append(all, netip.MustParseAddr(field))
	}
	return all
}

func TestPeersKeepNamesThatDoNotResolve(t *testing.T) {
	list, err := Resolve(t.Context(), resolve, []string{"gone.test", "a.test", "192.0.2.2", "a.test"}, nodeapi.Discovery{})
	if want := []string{"192.0.2.2", "a.test", "gone.test"}; err != nil || !slices.Equal(list.Entries, want) || !slices.Equal(list.Hosts, want) {
		t.Fatalf("got %+v, %v", list, err)
	}
	for own, want := range map[string]string{"192.0.2.1": "a.test", "192.0.2.7 2001:db8::1": "a.test", "::ffff:192.0.2.2": "192.0.2.2", "192.0.2.3": ""} {
		if entry, listed := list.EntryOf(addrs(own)); entry != want || listed != (want != "") {
			t.Errorf("%s is %q", own, entry)
		}
	}
}

func TestDiscoverySettlesOnExactlyItsCount(t *testing.T) {
	both := []string{"192.0.2.10", "192.0.2.9"}
	for _, tc := range []struct {
		discovery      nodeapi.Discovery
		entries, hosts []string
	}{
		{nodeapi.Discovery{DNS: "cp.test", Count: 2}, both, both},
		{nodeapi.Discovery{DNS: "cp.test", Count: 1}, nil, both},
		{nodeapi.Discovery{DNS: "cp.test", Count: 3}, nil, both},
		{nodeapi.Discovery{DNS: "gone.test", Count: 1}, nil, nil},
		{nodeapi.Discovery{DNS: "empty.test"}, nil, nil},
	} {
		list, err := Resolve(t.Context(), resolve, nil, tc.discovery)
		_, listed := list.EntryOf(addrs("192.0.2.9"))
		if !slices.Equal(list.Entries, tc.entries) || !slices.Equal(list.Hosts, tc.hosts) || errors.Is(err, ErrUnsettled) != (tc.entries == nil) || listed != (err == nil) {
			t.Errorf("%+v: got %+v, %v", tc.discovery, list, err)
		}
	}
}
