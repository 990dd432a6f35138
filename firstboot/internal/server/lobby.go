package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	lobbySize = 768
	// strangerBytes is ample for a handshake, a header and one TLS record. crypto/tls alone would
	// buffer 256 KiB for a peer that has proved nothing.
	strangerBytes = 24 << 10
)

// lobby bounds the connections whose call has no place in a lane yet. It never stops accepting, or
// idle connections would shut everybody out: it drops the oldest of the source that has the most.
type lobby struct {
	net.Listener

	mu       sync.Mutex
	visitors []*visitor
	bySource map[netip.Addr]int
}

func (l *lobby) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // What is not IP counts as one source.
	arrival := &visitor{Conn: conn, lobby: l, source: remote.Addr().Unmap()}
	if dropped := l.add(arrival); dropped != nil {
		_ = dropped.Close()
	}
	return arrival, nil
}

// add returns the visitor that must make room, if any.
func (l *lobby) add(arrival *visitor) *visitor {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bySource == nil {
		l.bySource = map[netip.Addr]int{}
	}
	l.visitors = append(l.visitors, arrival)
	l.bySource[arrival.source]++
	if len(l.visitors) <= lobbySize {
		return nil
	}
	// Of equals, MaxFunc returns the first.
	return slices.MaxFunc(l.visitors, func(a, b *visitor) int { return l.bySource[a.source] - l.bySource[b.source] })
}

// visitor is a connection that came through the lobby.
type visitor struct {
	net.Conn
	lobby   *lobby
	source  netip.Addr
	read    atomic.Int64
	trusted atomic.Bool
}

func (v *visitor) Read(p []byte) (int, error) {
	if v.trusted.Load() {
		return v.Conn.Read(p)
	}
	left := strangerBytes - int(v.read.Load())
	if left <= 0 {
		return 0, errors.New("the handshake is too long")
	}
	n, err := v.Conn.Read(p[:min(len(p), left)])
	v.read.Add(int64(n))
	return n, err
}

func (v *visitor) Close() error {
	v.leaveLobby()
	return v.Conn.Close()
}

// trust lets the visitor send a request's body.
func (v *visitor) trust() { v.trusted.Store(true) }

func (v *visitor) leaveLobby() {
	l := v.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.visitors, v); i >= 0 {
		l.visitors = slices.Delete(l.visitors, i, i+1)
		if l.bySource[v.source]--; l.bySource[v.source] == 0 {
			delete(l.bySource, v.source)
		}
	}
}

type visitorKey struct{}

func withVisitor(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, visitorKey{}, conn.(*tls.Conn).NetConn())
}

func visitorOf(ctx context.Context) *visitor { return ctx.Value(visitorKey{}).(*visitor) }
