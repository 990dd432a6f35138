// Package proxydhcp tells booting machines what to load, beside the DHCP server that gives them
// their addresses. It only turns packets into packets, and has no way to offer an address.
package proxydhcp

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
)

// The UDP ports of the protocol.
const (
	ServerPort = 67
	ClientPort = 68
	// BootPort is where a client that has its address asks for its boot file.
	BootPort = 4011
)

const (
	pxeClass  = "PXEClient"
	httpClass = "HTTPClient"
	macSize   = 6
)

// iPXE lists what it was built with inside an option of its own.
const (
	ipxeOption     = dhcpv4.GenericOptionCode(175)
	ipxeHasHTTP    = 0x13
	ipxeHasBzImage = 0x18
	ipxeHasEFI     = 0x24
)

// Firmware names what a machine boots with. Those that can be served have constants.
type Firmware string

// The firmware of amd64 machines, and then of arm64's.
const (
	BIOS      Firmware = "bios"
	UEFI      Firmware = "uefi"
	UEFIHTTP  Firmware = "uefi-http"
	ARM64UEFI Firmware = "arm64-uefi"
	ARM64HTTP Firmware = "arm64-http"
)

// The keys are IANA's processor architecture types. RFC 4578 had 7 and 9 swapped, so both occur.
var firmwares = map[uint16]Firmware{
	0: BIOS, 7: UEFI, 9: UEFI, 16: UEFIHTTP,
	6: "ia32-uefi", 10: "arm32-uefi", 11: ARM64UEFI, 27: "riscv64-uefi",
	15: "ia32-http", 18: "arm32-http", 19: ARM64HTTP, 28: "riscv64-http",
}

// Arch is that of the images that the firmware can boot, or empty.
func (f Firmware) Arch() string {
	return map[Firmware]string{BIOS: "amd64", UEFI: "amd64", UEFIHTTP: "amd64", ARM64UEFI: "arm64", ARM64HTTP: "arm64"}[f]
}

// Request is a machine's question for something to boot.
type Request struct {
	// MAC is what the packet claims, in lower case with colons.
	MAC      string
	Firmware Firmware
	// IPXE is set if iPXE asks, and was built to fetch a kernel by HTTP and start it.
	IPXE bool

	relay  netip.Addr
	packet *dhcpv4.DHCPv4
	class  string
	port   uint16
	from   netip.AddrPort
}

// Parse reads a packet that came to ServerPort or BootPort. It returns false for all that is not a
// proxy's business, such as a request for an address.
func Parse(data []byte, from netip.AddrPort, port uint16) (Request, bool) {
	p, err := dhcpv4.FromBytes(data)
	if err != nil || p.OpCode != dhcpv4.OpcodeBootRequest || p.HWType != iana.HWTypeEthernet || len(p.ClientHWAddr) != macSize {
		return Request{}, false
	}
	r := Request{MAC: p.ClientHWAddr.String(), packet: p, port: port, from: from}
	if r.class, _, _ = strings.Cut(p.ClassIdentifier(), ":"); r.class != pxeClass && r.class != httpClass {
		return Request{}, false
	}
	switch kind := p.MessageType(); {
	case port == ServerPort && kind == dhcpv4.MessageTypeDiscover:
	case port == BootPort && (kind == dhcpv4.MessageTypeRequest || kind == dhcpv4.MessageTypeInform) && isHost(from.Addr()):
	default:
		return Request{}, false
	}
	if relay, _ := netip.AddrFromSlice(p.GatewayIPAddr.To4()); isHost(relay) {
		r.relay = relay
	} else if !relay.IsUnspecified() {
		return Request{}, false
	}
	r.Firmware = firmwareOf(p, r.class)
	r.IPXE = r.class == pxeClass && isCapableIPXE(p)
	return r, true
}

func isHost(addr netip.Addr) bool { return addr.IsGlobalUnicast() || addr.IsLinkLocalUnicast() }

func firmwareOf(p *dhcpv4.DHCPv4, class string) Firmware {
	firmware := BIOS
	if arch, ok := architecture(p); ok {
		if firmware, ok = firmwares[arch]; !ok {
			return Firmware("arch-" + strconv.Itoa(int(arch)))
		}
	} else if class == httpClass {
		return UEFIHTTP
	}
	// The class decides whether a client expects a URL.
	switch {
	case class == httpClass && firmware == BIOS:
		return "bios-http"
	case class == httpClass && firmware == UEFI:
		return UEFIHTTP
	case class == pxeClass && firmware == UEFIHTTP:
		return UEFI
	case class == httpClass && firmware == ARM64UEFI:
		return ARM64HTTP
	case class == pxeClass && firmware == ARM64HTTP:
		return ARM64UEFI
	}
	return firmware
}

// architecture falls back on the class, which reads PXEClient:Arch:00007:UNDI:003016.
func architecture(p *dhcpv4.DHCPv4) (uint16, bool) {
	if option := p.Options.Get(dhcpv4.OptionClientSystemArchitectureType); len(option) >= 2 {
		return binary.BigEndian.Uint16(option), true
	}
	_, rest, _ := strings.Cut(p.ClassIdentifier(), ":Arch:")
	digits, _, _ := strings.Cut(rest, ":")
	arch, err := strconv.ParseUint(digits, 10, 16)
	return uint16(arch), err == nil
}

// isCapableIPXE is false for the cut-down iPXE in some option ROMs, which has to load ours first.
func isCapableIPXE(p *dhcpv4.DHCPv4) bool {
	// iPXE leaves out the length byte that RFC 3004 asks for.
	class := bytes.TrimPrefix(p.Options.Get(dhcpv4.OptionUserClassInformation), []byte{4})
	if string(class) != "iPXE" {
		return false
	}
	features := dhcpv4.Options{}
	if features.FromBytes(p.Options.Get(ipxeOption)) != nil || len(features) == 0 {
		return true
	}
	return features[ipxeHasHTTP] != nil && (features[ipxeHasBzImage] != nil || features[ipxeHasEFI] != nil)
}
