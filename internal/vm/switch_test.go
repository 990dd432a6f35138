package vm

import (
	"bytes"
	"encoding/binary"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

var (
	broadcast  = mac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	gatewayMAC = mac{0x52, 0x55, 10, 0, 2, 2}
)

// seat stands in for QEMU at the ends of a machine's cables.
type seat struct {
	mac
	card, gateway *os.File
}

func plugSeat(t *testing.T, s *Switch, number byte) seat {
	ends, err := s.plug()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeAll(ends) })
	return seat{mac{0x52, 0x54, 0, 0, 2, number}, ends[0], ends[1]}
}

func newFrame(to, from mac, payload []byte) frame {
	return slices.Concat(to[:], from[:], []byte{typeIPv4 >> 8, 0}, payload)
}

func send(t *testing.T, end *os.File, f frame) frame {
	t.Helper()
	if err := writeFrame(end, f); err != nil {
		t.Fatal(err)
	}
	return f
}

// wantNext also shows that nothing else came first.
func wantNext(t *testing.T, want frame, ends ...*os.File) {
	t.Helper()
	for _, end := range ends {
		if got, err := readFrame(end); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %.40q (%v), want %.40q", got, err, want)
		}
	}
}

func dhcpDiscover(from mac) frame {
	message := make([]byte, 548)
	copy(message, []byte{1, 1, 6})
	copy(message[28:], from[:])
	copy(message[236:], []byte{99, 130, 83, 99, 53, 1, 1, 255})
	ip := []byte{0x45, 0, 0x02, 0x40, 0, 0, 0, 0, 64, protocolUDP, 0x78, 0xae, 0, 0, 0, 0, 255, 255, 255, 255}
	udp := binary.BigEndian.AppendUint16([]byte{0, 68, 0, dhcpServerPort}, uint16(8+len(message)))
	return newFrame(broadcast, from, slices.Concat(ip, udp, []byte{0, 0}, message))
}

func TestSwitchDeliversEachFrameWhereItBelongs(t *testing.T) {
	s := new(Switch)
	a, b, c := plugSeat(t, s, 0), plugSeat(t, s, 1), plugSeat(t, s, 2)
	send(t, a.card, frame("runt"))
	wantNext(t, send(t, a.card, newFrame(b.mac, a.mac, []byte("to an unknown card"))), b.card, c.card)
	wantNext(t, send(t, b.card, newFrame(a.mac, b.mac, make([]byte, 9000))), a.card)
	wantNext(t, send(t, a.card, dhcpDiscover(a.mac)), a.gateway)
	wantNext(t, send(t, a.card, newFrame(gatewayMAC, a.mac, nil)), a.gateway)
	wantNext(t, send(t, a.gateway, newFrame(broadcast, gatewayMAC, nil)), a.card)
	wantNext(t, send(t, a.card, newFrame(broadcast, a.mac, nil)), a.gateway, b.card, c.card)
	wantNext(t, send(t, b.card, newFrame(broadcast, b.mac, nil)), b.gateway, a.card, c.card)

	closeAll([]*os.File{b.card, b.gateway})
	b = plugSeat(t, s, 1)
	wantNext(t, send(t, b.card, newFrame(a.mac, b.mac, []byte("back"))), a.card)
	wantNext(t, send(t, a.card, newFrame(b.mac, a.mac, []byte("welcome"))), b.card)
}

func TestAStalledMachineHoldsUpNoOther(t *testing.T) {
	s := new(Switch)
	a, b := plugSeat(t, s, 0), plugSeat(t, s, 1)
	plugSeat(t, s, 2)
	for range 3 * cableQueue {
		wantNext(t, send(t, a.card, newFrame(broadcast, a.mac, make([]byte, 1500))), b.card)
	}
}

// The test is the guest here: QEMU runs only the gateway.
func TestTheGatewayLeasesTheSeatsAddress(t *testing.T) {
	cfg := Config{Switch: new(Switch), Seat: 3, Hostname: "worker1", Offline: true}
	guest, host := plugSeat(t, cfg.Switch, 3), testHost(t)
	unused := plugSeat(t, new(Switch), 0).card
	args := networkArgs(cfg)
	qemu := exec.CommandContext(t.Context(), host.QEMU[0], slices.Concat([]string{"-machine", "none", "-nodefaults", "-display", "none"}, args[:len(args)-2])...)
	qemu.ExtraFiles, qemu.Stderr = []*os.File{nil, unused, guest.gateway}, t.Output()
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = qemu.Wait() })
	send(t, guest.card, dhcpDiscover(guest.mac))
	offer, err := readFrame(guest.card)
	if err != nil {
		t.Fatal(err)
	}
	const yourAddress = ethernetHeader + 20 + 8 + 16
	if got := net.IP(offer[yourAddress:][:4]); got.String() != "10.0.2.18" || !offer.source().isGateway() || !bytes.Contains(offer, []byte("worker1")) {
		t.Errorf("the offer of %s is %q", got, offer)
	}
}

func TestARebootEndsAMachineWithAnEpoch(t *testing.T) {
	cfg := testConfig(t)
	cfg.Switch, cfg.Epoch, cfg.Forward = new(Switch), time.Now(), []int{6443}
	cfg.DataDisks = []string{disktest.WriteFile(t, "data, disk", make([]byte, disk.MiB))}
	m := start(t, cfg)
	// This is the chipset's reset register. QEMU may end before it answers.
	_, _ = m.monitor.call(t.Context(), "human-monitor-command", map[string]string{"command-line": "o /b 0xcf9 6"})
	if <-m.Done(); !m.Rebooted() || m.Err() != nil {
		t.Errorf("rebooted: %t, error %v", m.Rebooted(), m.Err())
	}
	m = start(t, cfg)
	if m.Kill(); m.Rebooted() {
		t.Error("a power cut counts as a reboot")
	}
}

func TestALateMachineStartsAtTheGuestsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := Config{Epoch: time.Now()}
		time.Sleep(time.Hour)
		if line := strings.Join(commandLine(Host{}, cfg, Accel{KVM: true, Slowdown: 12}), " "); !strings.Contains(line, "-rtc base=2000-01-01T00:05:00") {
			t.Errorf("the clock is not 5 min on: %s", line)
		}
	})
}
