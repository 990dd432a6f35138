// Package peerlist says which machines may be control planes, and which of them a machine is.
package peerlist

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// ErrUnsettled means that discovery's DNS name does not have as many addresses as it should.
var ErrUnsettled = errors.New("discovery has not settled")

// List is a peer list. One without entries, and without an error, stands for one machine alone.
type List struct {
	// Entries holds addresses and DNS names, sorted as text. Each names one machine.
	Entries []string
	// Hosts may be asked and joined. Unlike Entries, it is set while discovery has not settled.
	Hosts []string

	resolved map[string][]netip.Addr
}

// Resolve makes the list from peers or, without any, from discovery. A name that does not resolve
// stays in the list, as its machine may be a member.
func Resolve(ctx context.Context, resolve func(context.Context, string) ([]netip.Addr, error), peers []string, discovery nodeapi.Discovery) (List, error) {
	if len(peers) == 0 && discovery.DNS != "" {
		found, err := resolve(ctx, discovery.DNS)
		if err != nil {
			return List{}, fmt.Errorf("%w: %w", ErrUnsettled, err)
		}
		return discovered(distinct(found), discovery)
	}

	entries := slices.Clone(peers)
	slices.Sort(entries)
	entries = slices.Compact(entries)
	list := List{Entries: entries, Hosts: entries, resolved: map[string][]netip.Addr{}}
	found := make([][]netip.Addr, len(entries))
	var lookups sync.WaitGroup
	for i, entry := range entries {
		if addr, err := netip.ParseAddr(entry); err == nil {
			found[i] = []netip.Addr{addr}
			continue
		}
		lookups.Go(func() {
			if addrs, err := resolve(ctx, entry); err == nil {
				found[i] = addrs
			}
		})
	}
	lookups.Wait()
	for i, entry := range entries {
		list.resolved[entry] = distinct(found[i])
	}
	return list, nil
}

func discovered(addrs []netip.Addr, discovery nodeapi.Discovery) (List, error) {
	var list List
	for _, addr := range addrs {
		list.Hosts = append(list.Hosts, addr.String())
	}
	slices.Sort(list.Hosts)
	// An empty list would mean that the machine is alone.
	if len(addrs) != discovery.Count || len(addrs) == 0 {
		return list, fmt.Errorf("%w: %s should have %d addresses and has %d; correct its records or controlPlane.discovery.count",
			ErrUnsettled, discovery.DNS, discovery.Count, len(addrs))
	}
	list.Entries = list.Hosts
	return list, nil
}

// EntryOf returns the first entry that names the machine with these addresses.
func (l List) EntryOf(addrs []netip.Addr) (string, bool) {
	for _, entry := range l.Entries {
		named := l.AddressesOf(entry)
		if slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return slices.Contains(named, addr.Unmap()) }) {
			return entry, true
		}
	}
	return "", false
}

// AddressesOf returns the addresses of an entry: none if it is a name that did not resolve.
func (l List) AddressesOf(entry string) []netip.Addr {
	if addrs, known := l.resolved[entry]; known {
		return addrs
	}
	if addr, err := netip.ParseAddr(entry); err == nil {
		return []netip.Addr{addr.Unmap()}
	}
	return nil
}

func distinct(addrs []netip.Addr) []netip.Addr {
	plain := make([]netip.Addr, len(addrs))
	for i, addr := range addrs {
		plain[i] = addr.Unmap()
	}
	slices.SortFunc(plain, netip.Addr.Compare)
	return slices.Compact(plain)
}
