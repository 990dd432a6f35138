package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/server"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

// doors gives each machine a port on loopback, whose calls seem to come from that machine's address.
type doors struct {
	net.Listener
	ctx   context.Context
	conns chan net.Conn
}

type callerConn struct {
	net.Conn
	from netip.Addr
}

func (c callerConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.from, 1024))
}

func (d *doors) open(from netip.Addr) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	d.Listener = listener
	context.AfterFunc(d.ctx, func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			select {
			case d.conns <- callerConn{conn, from}:
			case <-d.ctx.Done():
				_ = conn.Close()
			}
		}
	}()
	return listener.Addr().String()
}

func (d *doors) Accept() (net.Conn, error) {
	select {
	case conn := <-d.conns:
		return conn, nil
	case <-d.ctx.Done():
		return nil, net.ErrClosed
	}
}

// joinAtOnce returns once so many workers have joined a new cluster through the real server and client.
func joinAtOnce(tb testing.TB, count int, start func()) {
	s := newSite(tb)
	check(s.Register(s.ctx, s.founder.request))
	ctx, cancel := context.WithCancel(s.ctx)
	entrance, credential := &doors{ctx: ctx, conns: make(chan net.Conn)}, must(s.ca.Issue(pki.Worker, 1))
	joins := make([]func() error, count)
	for i := range joins {
		addr := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: byte(i >> 8), 15: byte(i)})
		request := s.box(pki.Worker, fmt.Sprintf("w%d", i), addr).request
		client := nodeapi.NewClient(entrance.open(addr), credential, nodeapi.AsMachine(must(pki.NewMachineKey())))
		joins[i] = func() error {
			request.Time = time.Now()
			admission, err := client.Join(ctx, request)
			if err == nil && admission.Kubelet == "" {
				err = errors.New("got no certificate")
			}
			return err
		}
	}
	node := server.Server{
		Config: s.node.Config, Log: log.New(io.Discard, "", 0), Credential: s.node.Credential, Oldest: s.node.Oldest,
		Control: s.Service,
	}
	var serving, joining sync.WaitGroup
	serving.Go(func() { _ = node.Serve(ctx, entrance) })
	defer serving.Wait()
	defer cancel()

	start()
	for i, join := range joins {
		joining.Go(func() {
			err := join()
			for try := 0; nodeapi.CodeOf(err) == nodeapi.CodeBusy && try < 5; try++ {
				time.Sleep(rand.N(time.Second << try))
				err = join()
			}
			if err != nil {
				tb.Errorf("worker %d: %v", i, err)
			}
		})
	}
	joining.Wait()
	if claims := must(must(s.open()).ledger.Claims(ctx)); len(claims) != count+1 {
		tb.Errorf("%d names are held", len(claims))
	}
}

func TestWorkersJoinThroughTheServer(t *testing.T) { joinAtOnce(t, 10, func() {}) }

func BenchmarkFiveHundredWorkersJoin(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		joinAtOnce(b, 500, b.StartTimer)
	}
}
