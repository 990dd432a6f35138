package election

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/peerlist"
)

// view is the peer list as one attempt sees it, and the machine's place in it.
type view struct {
	peerlist.List
	// own is the machine's entry. It is empty if the machine is alone or barred.
	own string
	// aliases are further addresses of that entry. If one led to another machine, both would take
	// the entry for theirs and neither would ask the other.
	aliases []string
	// barred says why the machine neither stands nor counts.
	barred string
}

func (e *Elector) look(ctx context.Context) view {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	list, err := e.world.Peers(ctx)
	if err != nil {
		return view{List: peerlist.List{Hosts: list.Hosts}, barred: err.Error()}
	}
	v := view{List: list}
	if len(list.Entries) == 0 {
		return v
	}
	v.Hosts = list.Entries
	addrs := e.world.Addresses()
	own, listed := list.EntryOf(addrs)
	if !listed {
		v.barred = notListed(list, addrs)
		return v
	}
	v.own = own
	named := list.AddressesOf(own)
	for _, addr := range named {
		isRival := func(mine netip.Addr) bool { return mine.Is4() == addr.Is4() && slices.Contains(named, mine) }
		if !slices.Contains(addrs, addr) && slices.ContainsFunc(addrs, isRival) {
			v.aliases = append(v.aliases, addr.String())
		}
	}
	return v
}

// others returns the hosts to ask: all but the machine's own entry and those that an order skips.
func (v view) others(skipped []string) []string {
	hosts := slices.Concat(v.Hosts, v.aliases)
	return slices.DeleteFunc(hosts, func(host string) bool { return host == v.own || slices.Contains(skipped, host) })
}

func notListed(list peerlist.List, addrs []netip.Addr) string {
	entries := slices.Clone(list.Entries)
	for i, entry := range entries {
		if len(list.AddressesOf(entry)) == 0 {
			entries[i] += " (does not resolve)"
		}
	}
	return fmt.Sprintf("this machine, %v, is not on its own peer list, %s, so it neither stands nor counts; correct its address, DNS or controlPlane.peers",
		addrs, strings.Join(entries, ", "))
}
