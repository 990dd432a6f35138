package balancer

import (
	"io"
	"log/slog"
	"net"
	"net/netip"
	"syscall"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// backend answers with its name and the request, once the client has stopped sending.
func backend(t *testing.T, name string) (net.Listener, netip.AddrPort) {
	listener := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			request, _ := io.ReadAll(conn)
			_, _ = conn.Write(append([]byte(name), request...))
			_ = conn.Close()
		}
	}()
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

// flakyListener fails its first Accepts, as a process without free descriptors does.
type flakyListener struct {
	net.Listener
	failures int
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestServeWithoutReadyServers(t *testing.T) {
	root, front := host.Root(t.TempDir()), listen(t)
	done := make(chan error, 1)
	go func() { done <- Serve(t.Context(), &flakyListener{front, 2}, root, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("stopping: %v", err)
		}
	})
	expect := func(answers ...string) {
		t.Helper()
		for _, want := range answers {
			conn, err := net.DialTCP("tcp", nil, front.Addr().(*net.TCPAddr))
			if err != nil {
				t.Fatal(err)
			}
			_, _ = conn.Write([]byte("?"))
			_ = conn.CloseWrite()
			got, _ := io.ReadAll(conn)
			_ = conn.Close()
			if string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}

	expect("", "")
	first, a := backend(t, "a")
	_, b := backend(t, "b")
	if err := WriteServers(root, []netip.AddrPort{a, b}); err != nil {
		t.Fatal(err)
	}
	expect("b?", "a?")
	_ = first.Close()
	expect("b?", "b?")
}
