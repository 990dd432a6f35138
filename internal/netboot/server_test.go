package netboot

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/vishvananda/netlink"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const broadcast = "255.255.255.255:67"

func (f fixture) serve(t testing.TB) {
	s, err := Listen(t.Context(), f.Options)
	must(t, err)
	ended := make(chan error)
	go func() { ended <- s.Serve(t.Context(), f.out) }()
	t.Cleanup(func() { must(t, <-ended) })
	f.log.await(t, `Serving "flannel" on boot0 at `+serverURL)
}

func send(t *testing.T, conn net.PacketConn, to, mac string, modifiers ...dhcpv4.Modifier) {
	t.Helper()
	hardware, _ := net.ParseMAC(mac)
	packet, err := dhcpv4.NewDiscovery(hardware, append(modifiers, dhcpv4.WithBroadcast(true))...)
	must(t, err)
	address, err := net.ResolveUDPAddr("udp4", to)
	must(t, err)
	_, err = conn.WriteTo(packet.ToBytes(), address)
	must(t, err)
}

func firmware(class string, arch iana.Arch) dhcpv4.Modifier {
	return func(p *dhcpv4.DHCPv4) {
		p.UpdateOption(dhcpv4.OptClassIdentifier(class + ":Arch:00000:UNDI:002001"))
		p.UpdateOption(dhcpv4.OptClientArch(arch))
	}
}

func nextReply(t *testing.T, conn net.PacketConn, sender string) *dhcpv4.DHCPv4 {
	t.Helper()
	buffer := make([]byte, maxDatagram)
	n, from, err := conn.ReadFrom(buffer)
	must(t, err)
	reply, err := dhcpv4.FromBytes(buffer[:n])
	must(t, err)
	if from.String() != sender {
		t.Errorf("a reply came from %s, not %s", from, sender)
	}
	return reply
}

func wantBootFile(t *testing.T, conn net.PacketConn, port, file string) {
	t.Helper()
	if reply := nextReply(t, conn, serverAddress+port); reply.BootFileName != file || reply.ServerIPAddr.String() != serverAddress {
		t.Errorf("want %s, got %s", file, reply.Summary())
	}
}

func TestBootsEachFirmware(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	m, f := newMachine(t, serverLink, serverAddress+"/24", cpOtherMAC), newFixture(t, nil)
	f.serve(t)

	// Replies come in order, so the first shows that these two got none.
	client := m.listen(t, ":68")
	send(t, client, broadcast, strangerMAC, firmware("PXEClient", iana.INTEL_X86PC))
	send(t, client, broadcast, workerMAC, firmware("PXEClient", iana.EFI_ARM64))
	send(t, client, broadcast, cpOtherMAC, firmware("HTTPClient", iana.EFI_X86_64_HTTP))
	wantBootFile(t, client, ":67", serverURL+"p-amd64.efi")
	send(t, client, broadcast, cpOtherMAC, firmware("PXEClient", iana.INTEL_X86PC))
	wantBootFile(t, client, ":67", "undionly.kpxe")
	send(t, client, broadcast, cpOtherMAC, firmware("PXEClient", iana.EFI_X86_64), dhcpv4.WithUserClass("iPXE", false))
	wantBootFile(t, client, ":67", serverURL+"ipxe/52-54-00-00-01-01")

	m.do(t, func() error { return raise("eth0", cp+"/24") })
	uefi := m.listen(t, ":4011")
	send(t, uefi, serverAddress+":4011", cpOtherMAC, firmware("PXEClient", iana.EFI_X86_64), dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest))
	wantBootFile(t, uefi, ":4011", "snponly.efi")

	const tftpURL = "tftp://" + serverAddress + "/"
	for want, args := range map[string][]string{
		f.content(t, "undionly.kpxe"):              {"--tftp-no-options", tftpURL + "undionly.kpxe"},
		f.content(t, "snponly.efi"):                {"--tftp-blksize", "9000", tftpURL + "snponly.efi"},
		f.content(t, "p-amd64.vmlinuz"):            {serverURL + "p-amd64.vmlinuz"},
		f.content(t, "p-amd64.root")[1000:]:        {"-r", "1000-", serverURL + "p-amd64.root"},
		f.config(t, cluster.Selector{Node: "cp1"}): {serverURL + "v1/ignition?mac=" + cpOtherMAC},
		"#!ipxe\nimgfree\nkernel " + serverURL + `p-amd64.vmlinuz initrd=initrd console=ttyS0 a="b c" imgctl.server=` + serverURL +
			" BOOTIF=01-52-54-00-00-01-01\ninitrd --name initrd " + serverURL + "p-amd64.initrd\nboot\n": {serverURL + "ipxe/52-54-00-00-01-01"},
	} {
		if got := m.curl(t, args...); got != want {
			t.Errorf("curl %s: %.400q", args, got)
		}
	}
	wantText(t, m.curl(t, "-I", serverURL+"p-amd64.efi"), "200 OK", "Content-Type: application/efi\r\n", "Content-Length: 70000\r\n")
	wantText(t, m.curl(t, "-T", f.ClusterFile, tftpURL+"snponly.efi"), "curl: (69)") // access violation
	for _, name := range []string{"autoexec.ipxe", "manifest.json", "..%2fcluster.yaml", "ipxe/" + strangerMAC} {
		wantText(t, m.curl(t, tftpURL+name), "curl: (68)") // not found
		wantText(t, m.curl(t, "-i", serverURL+name), "404 Not Found")
	}

	// A build replaces files by renaming.
	initrd := f.content(t, "p-amd64.initrd")
	must(t, os.Rename(filepath.Join(f.out, "p-amd64.root"), filepath.Join(f.out, "p-amd64.initrd")))
	if m.curl(t, serverURL+"p-amd64.initrd") != initrd {
		t.Error("a later build's file is served")
	}
	m.curl(t, "-d", `{"phase":"writing","percent":40,"detail":"/dev/vda"}`, serverURL+"v1/report")
	const row = "cp1 " + cpOtherMAC + " " + cp + " uefi "
	wantText(t, f.log.String(), "- "+strangerMAC+" - bios ignored - not in the cluster file", "w1 "+workerMAC+" - arm64-uefi ignored",
		row+"offered - snponly.efi\n", row+"loading 100% snponly.efi\n", row+"loading 100% p-amd64.initrd\n", row+"configured - -\n", row+"writing 40% /dev/vda\n")
}

func TestOffersAnARMImageToARMMachinesAlone(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	m, f := newMachine(t, serverLink, serverAddress+"/24", cpOtherMAC), newFixture(t, nil, func(m *imagemeta.Manifest) {
		m.Image.Arch = "arm64"
		m.Files = slices.DeleteFunc(m.Files, func(file imagemeta.File) bool { return file.Part == imagemeta.PartIPXEBIOS })
	})
	f.serve(t)
	client := m.listen(t, ":68")
	send(t, client, broadcast, cpOtherMAC, firmware("PXEClient", iana.INTEL_X86PC))
	send(t, client, broadcast, cpOtherMAC, firmware("HTTPClient", iana.EFI_ARM64_HTTP))
	wantBootFile(t, client, ":67", serverURL+"p-amd64.efi")
	wantText(t, f.log.String(), "only arm64 machines")
}

func TestBelievesOnlyTheNeighbourTable(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	// The machine is also the relay and the router of another subnet.
	m, f := newMachine(t, serverLink, serverAddress+"/24", strangerMAC, stranger+"/24", faraway+"/24"), newFixture(t, nil)
	must(t, route(stranger))
	f.DefaultPool = "general"
	f.serve(t)
	const claim = serverURL + "v1/ignition?mac=" + cpMAC
	wantText(t, m.curl(t, "-i", claim), "403 Forbidden", "came through "+strangerMAC)

	relay := m.listen(t, faraway+":67")
	send(t, relay, serverAddress+":67", cpMAC, firmware("PXEClient", iana.INTEL_X86PC), dhcpv4.WithGatewayIP(net.ParseIP(faraway)))
	wantBootFile(t, relay, ":67", "undionly.kpxe")
	if m.curl(t, "--interface", faraway, "tftp://"+serverAddress+"/undionly.kpxe") != f.content(t, "undionly.kpxe") {
		t.Error("a relayed machine cannot load its boot file")
	}
	wantText(t, m.curl(t, "-i", "--interface", faraway, claim), "403 Forbidden", "another subnet")

	if m.curl(t, serverURL+"v1/ignition") != f.config(t, cluster.Selector{Pool: "general"}) {
		t.Error("an unknown machine does not get the default pool")
	}
	f.edit(t, strings.Replace(clusterText, workerMAC, strangerMAC, 1))
	f.log.await(t, "was read again")
	if m.curl(t, serverURL+"v1/ignition") != f.config(t, cluster.Selector{Node: "w1"}) {
		t.Error("a machine that was added does not get its config")
	}
}

func TestRunningNodeAndItsPodsGetNoConfig(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	m, f := newMachine(t, serverLink, serverAddress+"/24", cpMAC, cp+"/24"), newFixture(t, nil)
	f.serve(t)
	var nodeAPI net.Listener
	m.do(t, func() (err error) {
		nodeAPI, err = new(net.ListenConfig).Listen(t.Context(), "tcp4", ":7443")
		return err
	})
	wantText(t, m.curl(t, "-i", serverURL+"v1/ignition"), "403 Forbidden", "runs a node already")
	must(t, nodeAPI.Close())
	if m.curl(t, serverURL+"v1/ignition") != f.config(t, cluster.Selector{Node: "cp1"}) {
		t.Error("the machine's installer does not get its config")
	}
}

func TestListensOnItsInterfaceAlone(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	inside, f := newMachine(t, serverLink, serverAddress+"/24", workerMAC), newFixture(t, nil)
	outside := newMachine(t, "other0", "203.0.113.1/24", cpMAC, "203.0.113.2/24")
	outside.do(t, func() error { return route("203.0.113.1") })
	f.serve(t)

	client := outside.listen(t, ":68")
	send(t, client, broadcast, cpMAC, firmware("PXEClient", iana.INTEL_X86PC))
	send(t, client, serverAddress+":67", cpMAC, firmware("PXEClient", iana.INTEL_X86PC))
	for _, port := range []string{":69", ":4011"} {
		outside.do(t, func() error {
			conn, err := net.Dial("udp4", serverAddress+port)
			if err != nil {
				return err
			}
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
			_, _ = conn.Write([]byte("\x00\x01snponly.efi\x00octet\x00"))
			if _, err := conn.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
				t.Errorf("port %s is not closed: %v", port, err)
			}
			return nil
		})
	}
	wantText(t, outside.curl(t, serverURL+"snponly.efi"), "(7)")

	client = inside.listen(t, ":68")
	send(t, client, broadcast, workerMAC, firmware("PXEClient", iana.INTEL_X86PC))
	wantBootFile(t, client, ":67", "undionly.kpxe")
	if strings.Contains(f.log.String(), cpMAC) {
		t.Errorf("another interface was heard:\n%s", f.log)
	}
}

func TestSharesItsHostWithDnsmasq(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	if _, err := exec.LookPath("dnsmasq"); err != nil {
		disktest.Missing(t, "dnsmasq")
	}
	m, f := newMachine(t, serverLink, serverAddress+"/24", cpMAC), newFixture(t, nil)
	var said transcript
	dnsmasq := exec.CommandContext(t.Context(), "dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--leasefile-ro", "--no-ping",
		"--log-facility=-", "--dhcp-authoritative", "--dhcp-range="+cp+","+cp)
	dnsmasq.Stderr = &said
	must(t, dnsmasq.Start())
	t.Cleanup(func() { _ = dnsmasq.Wait() })
	said.await(t, "IP range")
	f.serve(t)

	client := m.listen(t, ":68")
	send(t, client, broadcast, cpMAC, firmware("PXEClient", iana.EFI_X86_64))
	offers := map[string]string{}
	for range 2 {
		reply := nextReply(t, client, serverAddress+":67")
		offers[reply.YourIPAddr.String()] = reply.ClassIdentifier() + " " + reply.BootFileName
	}
	if offers["0.0.0.0"] != "PXEClient snponly.efi" || offers[cp] != " " {
		t.Errorf("the offers are %q", offers)
	}
	// A renewal is sent to the host's address, and reaches only one of the sockets on a port.
	m.do(t, func() error { return raise("eth0", cp+"/24") })
	send(t, client, serverAddress+":67", cpMAC, dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest), dhcpv4.WithClientIP(net.ParseIP(cp)))
	if reply := nextReply(t, client, serverAddress+":67"); reply.MessageType() != dhcpv4.MessageTypeAck || reply.YourIPAddr.String() != cp {
		t.Errorf("the renewal got %s", reply.Summary())
	}
}

func TestIdleClientsAreLimited(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	m, f := newMachine(t, serverLink, serverAddress+"/24", cpMAC, stranger+"/24", cp+"/24"), newFixture(t, nil)
	f.serve(t)
	for range maxTransfersPerAddress {
		m.do(t, func() error {
			conn, err := net.Dial("tcp4", serverAddress+":8080")
			if err == nil {
				t.Cleanup(func() { _ = conn.Close() })
			}
			return err
		})
	}
	wantText(t, m.curl(t, "-I", serverURL+"snponly.efi"), "curl: (5")
	wantText(t, m.curl(t, "-I", "--interface", cp, serverURL+"snponly.efi"), "200 OK")
}

func (f fixture) listenFault(t *testing.T) string {
	s, err := Listen(t.Context(), f.Options)
	if err == nil {
		s.Close()
		return "no fault"
	}
	return err.Error()
}

func TestExplainsWhyItCannotListen(t *testing.T) {
	if !isolate(t, serverCapabilities...) {
		return
	}
	f := newFixture(t, nil)
	wantText(t, f.listenFault(t), `there is no interface "boot0"; give --interface one of lo`)
	newMachine(t, serverLink, "", cpMAC)
	wantText(t, f.listenFault(t), "boot0 has no IPv4 address; give it one")
	boot0, err := netlink.LinkByName(serverLink)
	must(t, err)
	must(t, netlink.LinkSetDown(boot0))
	wantText(t, f.listenFault(t), "boot0 is down; raise it")
	must(t, raise(serverLink, serverAddress+"/24"))

	for port, cure := range map[string]string{"69": "remove enable-tftp", "4011": "remove pxe-service"} {
		other, err := net.ListenPacket("udp4", ":"+port)
		must(t, err)
		wantText(t, f.listenFault(t), "port "+port+" of boot0: the port is taken", cure)
		must(t, other.Close())
	}
	other, err := net.Listen("tcp4", ":8080")
	must(t, err)
	wantText(t, f.listenFault(t), "choose another with --http-port")
	must(t, other.Close())
	wantText(t, f.listenFault(t), "no fault")
}

func TestExplainsMissingPrivileges(t *testing.T) {
	if isolate(t) {
		newMachine(t, serverLink, serverAddress+"/24", cpMAC)
		wantText(t, newFixture(t, nil).listenFault(t), "port 67 of boot0: not permitted", "setcap cap_net_bind_service,cap_net_raw+ep")
	}
}
