package nodeapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/imgctl/imgctl/internal/pki"
)

const (
	dialTimeout      = 10 * time.Second
	handshakeTimeout = 30 * time.Second
	firstPause       = 500 * time.Millisecond
	longestPause     = 8 * time.Second
	maxHeader        = 16 << 10
)

// request is one call.
type request struct {
	method, path string
	// timeout is zero for a call that only its context ends.
	timeout time.Duration
	// anyNode says that workers serve the call too.
	anyNode bool
	// body may depend on the connection that will carry it.
	body func(*tls.ConnectionState) ([]byte, error)
	// upload takes the place of body for one that is too long to hold.
	upload func(io.Writer) error
	// limit, if it is set, lets a worker's answer be longer than usual.
	limit int
}

// do makes a call, and hands a successful answer to read.
func (c *Client) do(ctx context.Context, r request, read func(*http.Response, pki.Identity) error) error {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	start := time.Now()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		turnedAway, err := c.try(ctx, r, read)
		if !turnedAway || time.Since(start) > CallTimeout {
			return explain(c.addr(), err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return explain(c.addr(), err)
		}
	}
}

// try reports whether the node's limits turned the call away before it had any effect.
func (c *Client) try(ctx context.Context, r request, read func(*http.Response, pki.Identity) error) (turnedAway bool, err error) {
	conn, err := c.connect(ctx, r.anyNode && !c.onlyControlPlanes)
	if err != nil {
		return false, transportError(err)
	}
	defer func() { _ = conn.NetConn().Close() }()
	state := conn.ConnectionState()
	node, err := pki.IdentityOf(state.PeerCertificates[0])
	if err != nil {
		return false, err
	}
	if node.Generation < c.oldest {
		return false, fmt.Errorf("%w: the node's own is of generation %d, and those before %d are revoked; "+
			"let it reach a control plane, or give it a new Ignition config", ErrCredentialRefused, node.Generation, c.oldest)
	}
	var body []byte
	if r.body != nil {
		if body, err = r.body(&state); err != nil {
			return false, err
		}
	}
	target := url.URL{Scheme: "https", Host: c.addr(), Path: r.path}
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	req.Header.Set("Content-Type", "application/json")
	if r.upload != nil {
		finish := startUpload(req, r.upload)
		defer func() { err = cmp.Or(finish(), err) }()
	}
	transport := http.Transport{
		DialTLSContext:        func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		ExpectContinueTimeout: CallTimeout, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeader,
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return false, transportError(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return resp.Header.Get("Retry-After") != "", readRefusal(resp)
	}
	return false, read(resp, node)
}

// startUpload makes what write gives the request's body. finish returns a failure of write's own.
func startUpload(req *http.Request, write func(io.Writer) error) (finish func() error) {
	reader, writer := io.Pipe()
	req.Body, req.GetBody, req.ContentLength = reader, nil, -1
	req.Header.Set("Content-Type", "application/octet-stream")
	// A refusal would else be lost in the reset of a connection that is still sending.
	req.Header.Set("Expect", "100-continue")
	failure := make(chan error, 1)
	go func() {
		err := write(writer)
		writer.CloseWithError(err)
		failure <- err
	}()
	return func() error {
		_ = reader.Close()
		if err := <-failure; !errors.Is(err, io.ErrClosedPipe) {
			return err
		}
		return nil
	}
}

func (c *Client) connect(ctx context.Context, anyNode bool) (*tls.Conn, error) {
	raw, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", c.addr())
	if err != nil {
		return nil, err
	}
	config := c.credential.ControlPlaneClientTLS()
	if anyNode {
		config = c.credential.ClientTLS()
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

func plain[T any](body T) func(*tls.ConnectionState) ([]byte, error) {
	return func(*tls.ConnectionState) ([]byte, error) { return json.Marshal(body) }
}

func signed[T any](key *pki.MachineKey, path string, body T) func(*tls.ConnectionState) ([]byte, error) {
	return func(conn *tls.ConnectionState) ([]byte, error) {
		if key == nil {
			return nil, errors.New("only a machine can make this call, and the client has no machine's key")
		}
		purpose, err := RequestPurpose(path, conn)
		if err != nil {
			return nil, err
		}
		envelope, err := Sign(*key, purpose, body)
		if err != nil {
			return nil, err
		}
		return json.Marshal(envelope)
	}
}
