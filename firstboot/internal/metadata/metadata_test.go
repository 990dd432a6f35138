package metadata

import (
	"errors"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// newSite returns a node that routes between a pod and a stand-in cloud, which has the addresses.
func newSite(t *testing.T, addrs []netip.Addr) (node, pod *namespace) {
	node, pod = newNamespace(t), newNamespace(t)
	cloud := newNamespace(t)
	for _, n := range []*namespace{node, pod, cloud} {
		n.set("ipv6/conf/default/accept_dad", "0")
		n.onLink("lo", netlink.LinkSetUp)
	}
	node.set("ipv4/ip_forward", "1")
	node.set("ipv6/conf/all/forwarding", "1")
	// This filter looks up the way back, so the rules apply to answers too.
	node.set("ipv4/conf/all/rp_filter", "1")
	node.wire("pod", pod)
	node.wire("cloud", cloud)
	pod.assign("pod", "10.244.0.2/24", "fd00:244::2/64")
	node.assign("pod", "10.244.0.1/24", "fd00:244::1/64")
	node.assign("cloud", "192.0.2.2/24", "2001:db8::2/64")
	cloud.assign("cloud", "192.0.2.1/24", "2001:db8::1/64")
	pod.routeVia("10.244.0.1", "fd00:244::1")
	node.routeVia("192.0.2.1", "2001:db8::1")
	cloud.routeVia("192.0.2.2", "2001:db8::2")
	for _, addr := range addrs {
		cloud.assign("cloud", netip.PrefixFrom(addr, addr.BitLen()).String())
		for _, port := range []uint16{53, 80, 123, 32526} {
			cloud.do(func() error { return serve(t, netip.AddrPortFrom(addr, port).String()) })
		}
	}
	return node, pod
}

// serve lets the kernel accept TCP connections, and echoes datagrams.
func serve(t *testing.T, addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = listener.Close() })
	conn, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 1); ; {
			_, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(buffer, from)
		}
	}()
	return nil
}

func (n *namespace) reach(network string, addr netip.Addr, port uint16, limit time.Duration) error {
	return n.try(func() error {
		conn, err := net.DialTimeout(network, netip.AddrPortFrom(addr, port).String(), limit)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		if network == "udp" {
			_, sendErr := conn.Write([]byte{1})
			err = errors.Join(sendErr, conn.SetDeadline(time.Now().Add(limit)))
			_, readErr := conn.Read(make([]byte, 1))
			return errors.Join(err, readErr)
		}
		return nil
	})
}

func TestGuard(t *testing.T) {
	if !inUserNamespace(t) {
		return
	}
	// No router forwards to a link-local IPv6 address, with or without rules.
	guarded := slices.DeleteFunc(slices.Clone(services), func(a netip.Addr) bool { return a.Is6() && a.IsLinkLocalUnicast() })
	others := []netip.Addr{netip.MustParseAddr("169.254.169.253"), netip.MustParseAddr("fd00:ec2::253")}
	node, pod := newSite(t, slices.Concat(guarded, others))
	wantOpen := func(from *namespace, addrs []netip.Addr, network string, port uint16) {
		t.Helper()
		for _, addr := range addrs {
			must(t, from.reach(network, addr, port, 30*time.Second))
		}
	}
	guard := func(open bool) (rules []netlink.Rule) {
		node.do(func() error { return Guard(nodeconfig.Config{Network: nodeconfig.Network{PodsReachMetadata: open}}) })
		node.do(func() (err error) { rules, err = netlink.RuleList(netlink.FAMILY_ALL); return err })
		return rules
	}
	foreign := netlink.NewRule()
	foreign.Priority, foreign.Table = refusePriority, 77
	node.do(func() error { return netlink.RuleAdd(foreign) })
	before := guard(true)
	wantOpen(pod, guarded, "tcp", 80)

	if first, second := guard(false), guard(false); !reflect.DeepEqual(first, second) {
		t.Errorf("a second call changed the rules from\n%v\nto\n%v", first, second)
	}
	for _, addr := range guarded {
		for _, port := range []uint16{80, 32526} {
			// The kernel rations its refusals, so most of these get no answer.
			if pod.reach("tcp", addr, port, 50*time.Millisecond) == nil {
				t.Errorf("the pod reaches port %d of %s", port, addr)
			}
		}
	}
	wantOpen(node, guarded, "tcp", 80)
	wantOpen(pod, guarded, "tcp", 53)
	wantOpen(pod, guarded, "udp", 53)
	wantOpen(pod, guarded, "udp", 123)
	wantOpen(pod, others, "tcp", 80)

	if after := guard(true); !reflect.DeepEqual(after, before) || !slices.ContainsFunc(after, func(r netlink.Rule) bool { return r.Table == foreign.Table }) {
		t.Errorf("the rules were\n%v\nand are\n%v", before, after)
	}
	wantOpen(pod, guarded, "tcp", 80)
}
