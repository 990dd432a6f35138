package localcluster

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// headStart is how long a backend has to itself, before the next is asked too.
const headStart = 2 * time.Second

// front is a port on loopback that outlasts the machines behind it. It passes TLS through. QEMU
// accepts a connection even while nothing in the guest listens, so a backend has to prove itself by
// answering the client's hello.
type front struct {
	listener net.Listener
	backends func() []string
	// last is the backend that answered last, and is asked first.
	last atomic.Pointer[string]
}

// newFront listens until ctx ends.
func newFront(ctx context.Context, backends func() []string) (*front, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	f := &front{listener: listener, backends: backends}
	f.last.Store(new(""))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for ctx.Err() == nil {
			if client, err := listener.Accept(); err == nil {
				go f.pass(ctx, client)
			} else {
				time.Sleep(100 * time.Millisecond)
			}
		}
	}()
	return f, nil
}

func (f *front) addr() string { return f.listener.Addr().String() }

func (f *front) pass(ctx context.Context, client net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	hello, err := readRecord(client)
	if err != nil {
		return
	}
	server, reply := f.race(ctx, hello)
	if server == nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		cancel()
	}()
	if _, err := client.Write(reply); err == nil {
		_, _ = io.Copy(client, server)
	}
}

// race returns the first backend to answer, and its first record. That lasts until ctx ends.
func (f *front) race(ctx context.Context, hello []byte) (net.Conn, []byte) {
	type attempt struct {
		index int
		conn  net.Conn
		reply []byte
		err   error
	}
	addrs := f.backends()
	first := max(0, slices.Index(addrs, *f.last.Load()))
	addrs = slices.Concat(addrs[first:], addrs[:first])
	results, cancels := make(chan attempt, len(addrs)), []context.CancelFunc{}
	for failed := 0; failed < len(addrs); {
		if i := len(cancels); i < len(addrs) {
			ctx, cancel := context.WithCancel(ctx)
			cancels = append(cancels, cancel)
			go func() {
				conn, reply, err := greet(ctx, addrs[i], hello)
				results <- attempt{i, conn, reply, err}
			}()
		}
		select {
		case <-time.After(headStart):
		case a := <-results:
			if a.err != nil {
				failed++
				continue
			}
			for _, cancel := range slices.Delete(cancels, a.index, a.index+1) {
				cancel()
			}
			f.last.Store(&addrs[a.index])
			return a.conn, a.reply
		}
	}
	return nil, nil
}

// greet sends a hello and reads the first record of the answer. The connection is closed when ctx ends.
func greet(ctx context.Context, addr string, hello []byte) (net.Conn, []byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer time.AfterFunc(callTimeout, func() { _ = conn.Close() }).Stop()
	if _, err := conn.Write(hello); err != nil {
		return nil, nil, err
	}
	reply, err := readRecord(conn)
	return conn, reply, err
}

// readRecord reads one TLS record, whose header ends in its length.
func readRecord(r io.Reader) ([]byte, error) {
	header := make([]byte, 5)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, err
	}
	record := append(header, make([]byte, binary.BigEndian.Uint16(header[3:]))...)
	_, err := io.ReadFull(r, record[len(header):])
	return record, err
}
