package netboot

import (
	"net/netip"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/netboot/board"
	"github.com/imgctl/imgctl/internal/netboot/proxydhcp"
)

func (s *Server) serveOffers(socket datagrams, port uint16) error {
	return receive(socket, func(packet []byte, from netip.AddrPort) {
		request, ok := proxydhcp.Parse(packet, from, port)
		if !ok {
			return
		}
		var address netip.Addr
		if port == proxydhcp.BootPort {
			address = from.Addr()
		}
		m, welcome := s.site.roster.Load().describe(request.MAC, address)
		m.Firmware = string(request.Firmware)
		switch arch := s.images.manifest.Image.Arch; {
		case request.Firmware.Arch() != arch:
			m.Pool = ""
			s.board.Set(m, board.Status{Phase: board.Ignored, Detail: "only " + arch + " machines with a BIOS or 64-bit UEFI can boot this image"})
		case !welcome:
			s.board.Set(m, board.Status{Phase: board.Ignored, Detail: notListed})
		default:
			file, what := s.bootFile(request)
			// The machine's next step must not be shown before this one.
			s.board.Set(m, board.Status{Phase: board.Offered, Detail: what})
			if _, err := socket.WriteToUDPAddrPort(request.Reply(s.link.address, file)); err != nil {
				s.board.Set(m, board.Status{Phase: board.Ignored, Detail: "the offer cannot be sent: " + err.Error(), Trouble: true})
			}
		}
	})
}

// bootFile returns what a machine loads next, and a name for that.
func (s *Server) bootFile(request proxydhcp.Request) (file, what string) {
	switch {
	case request.IPXE:
		return s.url + scriptFolder + hyphenated(request.MAC), "script"
	case request.Firmware == proxydhcp.UEFIHTTP, request.Firmware == proxydhcp.ARM64HTTP:
		what = s.images.name(imagemeta.PartUKI)
		return s.url + what, what
	case request.Firmware == proxydhcp.UEFI, request.Firmware == proxydhcp.ARM64UEFI:
		what = s.images.name(imagemeta.PartIPXEUEFI)
	default:
		what = s.images.name(imagemeta.PartIPXEBIOS)
	}
	return what, what
}
