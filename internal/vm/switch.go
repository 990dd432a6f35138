package vm

import (
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"sync"
)

// MaxSeats is how many machines a Switch takes.
const MaxSeats = 32

// Switch joins machines into one Ethernet, inside this process. Each keeps QEMU's gateway to
// itself, with its DHCP server and forwarded ports, so none depends on another's running. The zero
// value is ready for use, and holds nothing once its machines have ended.
type Switch struct {
	mu      sync.Mutex
	cards   map[*cable]bool
	learned map[mac]*cable
}

type (
	mac   [6]byte
	frame []byte
)

const (
	ethernetHeader = 14
	typeIPv4       = 0x0800
	protocolUDP    = 17
	dhcpServerPort = 67
)

func (f frame) destination() mac { return mac(f[:6]) }
func (f frame) source() mac      { return mac(f[6:12]) }

func (m mac) isGroup() bool { return m[0]&1 != 0 }

// isGateway knows the addresses that QEMU gives its gateway and name server, for IPv4 and IPv6.
func (m mac) isGateway() bool { return m[0] == 0x52 && (m[1] == 0x55 || m[1] == 0x56) }

func (f frame) isDHCPRequest() bool {
	packet := f[ethernetHeader:]
	if binary.BigEndian.Uint16(f[12:]) != typeIPv4 || len(packet) < 20 || packet[9] != protocolUDP {
		return false
	}
	udp := int(packet[0]&0x0f) * 4
	return len(packet) >= udp+4 && binary.BigEndian.Uint16(packet[udp+2:]) == dhcpServerPort
}

// plug returns QEMU's ends of two cables: the network card's and the gateway's. Closing them unplugs it.
func (s *Switch) plug() ([]*os.File, error) {
	card, cardEnd, err := newCable()
	if err != nil {
		return nil, err
	}
	gateway, gatewayEnd, err := newCable()
	if err != nil {
		return nil, errors.Join(err, card.conn.Close(), cardEnd.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cards == nil {
		s.cards, s.learned = map[*cable]bool{}, map[mac]*cable{}
	}
	s.cards[card] = true

	go gateway.run(card.send)
	go func() {
		defer s.unplug(card)
		card.run(func(f frame) {
			// The gateway answers whatever it is given, even a frame for another machine.
			to := f.destination()
			if to.isGateway() || to.isGroup() {
				gateway.send(f)
			}
			if !to.isGateway() && !f.isDHCPRequest() {
				s.forward(card, f)
			}
		})
	}()
	return []*os.File{cardEnd, gatewayEnd}, nil
}

func (s *Switch) unplug(card *cable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.cards, card)
	maps.DeleteFunc(s.learned, func(_ mac, at *cable) bool { return at == card })
}

func (s *Switch) forward(from *cable, f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !f.source().isGroup() {
		s.learned[f.source()] = from
	}
	known := s.learned[f.destination()]
	for card := range s.cards {
		if card != from && (known == nil || card == known) {
			card.send(f)
		}
	}
}
