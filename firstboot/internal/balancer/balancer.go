// Package balancer spreads connections over the cluster's API servers. It passes TLS through.
package balancer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// ServersPath lists the API servers. It is read for each connection, so a change needs no restart.
const ServersPath = "/var/lib/imgctl/apiservers.json"

const dialTimeout = 3 * time.Second

type serverList struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Servers    []netip.AddrPort `json:"servers"`
}

// WriteServers sets the API servers.
func WriteServers(root host.Root, servers []netip.AddrPort) error {
	data, err := json.Marshal(serverList{APIVersion: "imgctl/v1", Kind: "APIServers", Servers: servers})
	if err != nil {
		return err
	}
	return root.WriteFile(ServersPath, append(data, '\n'), 0o644)
}

// Serve passes each connection to the next API server that accepts it, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, root host.Root, log *slog.Logger) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for turn := 0; ; turn++ {
		client, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		connections.Go(func() {
			defer func() { _ = client.Close() }()
			server, err := dial(ctx, root, turn)
			if err != nil {
				log.Warn("no API server took a connection", "error", err)
				return
			}
			relay(ctx, client, server)
		})
	}
}

func dial(ctx context.Context, root host.Root, turn int) (net.Conn, error) {
	data, err := root.ReadFile(ServersPath)
	if err != nil {
		return nil, err
	}
	var list serverList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("%s: %w", ServersPath, err)
	}
	if len(list.Servers) == 0 {
		return nil, errors.New(ServersPath + " lists none")
	}
	var errs []error
	dialer := net.Dialer{Timeout: dialTimeout}
	for i := range list.Servers {
		conn, err := dialer.DialContext(ctx, "tcp", list.Servers[(turn+i)%len(list.Servers)].String())
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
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
