// Package balancer spreads connections over the cluster's ready API servers. It passes TLS through.
package balancer

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

const (
	dialTimeout = 3 * time.Second
	acceptPause = 100 * time.Millisecond
)

// Serve passes each connection to one of the API servers in ServersPath, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, root host.Root, log *slog.Logger) error {
	prober := newProber(root)
	defer prober.CloseIdleConnections()
	p := &pool{root: root, log: log, probe: prober.probe}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() { p.watch(ctx) })
	return p.serve(ctx, listener)
}

func (p *pool) serve(ctx context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for failing := false; ; {
		client, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { p.pass(ctx, client) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// A lack of descriptors or memory passes, and ending would cut every connection.
			if !failing {
				p.log.Warn("cannot accept connections; trying on", "error", err)
			}
			time.Sleep(acceptPause)
		}
		failing = err != nil
	}
}

// pass gives a client to the first server that accepts it. The probes log why one does not.
func (p *pool) pass(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, s := range p.candidates() {
		if conn, err := dialer.DialContext(ctx, "tcp", s.addr.String()); err == nil {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(s.life, cancel)()
			relay(ctx, client, conn)
			return
		}
	}
}

// relay copies both ways until the server is done. A client that has only stopped sending still
// gets its answer.
func relay(ctx context.Context, client, server net.Conn) {
	closeBoth := func() { _, _ = client.Close(), server.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	go func() {
		_, err := io.Copy(server, client)
		if tcp, ok := server.(*net.TCPConn); err != nil || !ok || tcp.CloseWrite() != nil {
			closeBoth()
		}
	}()
	_, _ = io.Copy(client, server)
}
