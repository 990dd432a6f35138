package vm

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
)

const (
	// maxFrame is the most that QEMU sends.
	maxFrame = 68 << 10
	// cableQueue is how many frames wait for a machine before more are dropped.
	cableQueue = 1024
)

// cable carries Ethernet frames to and from a socket netdev, each after its length in four bytes.
type cable struct {
	conn  net.Conn
	queue chan frame
}

func newCable() (*cable, *os.File, error) {
	conn, theirs, err := socketPair()
	return &cable{conn: conn, queue: make(chan frame, cableQueue)}, theirs, err
}

// send never waits, so that a slow machine holds up no other.
func (c *cable) send(f frame) {
	select {
	case c.queue <- f:
	default:
	}
}

// run hands on each frame that arrives, until QEMU's end is closed.
func (c *cable) run(receive func(frame)) {
	done := make(chan struct{})
	defer close(done)
	defer func() { _ = c.conn.Close() }()
	go func() {
		for {
			select {
			case <-done:
				return
			case f := <-c.queue:
				_ = writeFrame(c.conn, f) // If this fails, so does the read.
			}
		}
	}()
	for reader := bufio.NewReaderSize(c.conn, maxFrame); ; {
		f, err := readFrame(reader)
		if err != nil {
			return
		}
		if len(f) >= ethernetHeader {
			receive(f)
		}
	}
}

func writeFrame(w io.Writer, f frame) error {
	buffers := net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(f))), f}
	_, err := buffers.WriteTo(w)
	return err
}

func readFrame(r io.Reader) (frame, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxFrame {
		return nil, fmt.Errorf("a frame of %d bytes", size)
	}
	f := make(frame, size)
	_, err := io.ReadFull(r, f)
	return f, err
}
