package kube

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	callTimeout = time.Minute
	maxAnswer   = 8 << 20
	// idleConnections spares a burst of calls a handshake each.
	idleConnections = 16
)

var (
	// ErrNotFound is the API server's 404.
	ErrNotFound = errors.New("not found")
	// ErrConflict is its 409: the object exists already, or has changed since it was read.
	ErrConflict = errors.New("conflict")
)

// Client calls one API server as an administrator.
type Client struct {
	url  string
	http *http.Client
}

// Transport returns a transport with a certificate of its own from ca, which is never stored.
// It uses no proxy, whatever the environment says.
func Transport(ca CA) (http.RoundTripper, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := ca.SignAdmin("imgctl:firstbootd", key.Public())
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.Certificate)
	return &http.Transport{
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: idleConnections,
		TLSClientConfig: &tls.Config{
			MinVersion:   tls.VersionTLS13,
			RootCAs:      roots,
			Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		},
	}, nil
}

// NewClient returns a client of the API server at addr, a host:port.
func NewClient(addr string, transport http.RoundTripper) *Client {
	return &Client{url: "https://" + addr, http: &http.Client{Transport: transport}}
}

// Get reads the object or list at path.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	var object T
	data, err := c.call(ctx, http.MethodGet, path, "", nil)
	if err != nil {
		return object, err
	}
	return object, json.Unmarshal(data, &object)
}

// Ready returns nil once the API server says that it is ready.
func (c *Client) Ready(ctx context.Context) error {
	_, err := c.call(ctx, http.MethodGet, "/readyz", "", nil)
	return err
}

// Apply makes the object at path hold the fields of object, creating it if need be.
func (c *Client) Apply(ctx context.Context, path string, object []byte) error {
	_, err := c.call(ctx, http.MethodPatch, path+"?fieldManager=firstbootd&force=true&fieldValidation=Strict", "application/apply-patch+yaml", object)
	return err
}

// Create adds an object in YAML to the collection at path, unless that has one of its name.
func (c *Client) Create(ctx context.Context, path string, object []byte) error {
	if _, err := c.call(ctx, http.MethodPost, path, "application/yaml", object); !errors.Is(err, ErrConflict) {
		return err
	}
	return nil
}

// Mark adds labels and annotations to an object that exists.
func (c *Client) Mark(ctx context.Context, path string, labels, annotations map[string]string) error {
	return c.merge(ctx, path, Object{Metadata: Metadata{Labels: labels, Annotations: annotations}})
}

// Scale lays the fields of scaled over the workload at path.
func (c *Client) Scale(ctx context.Context, path string, scaled Scaled) error {
	return c.merge(ctx, path, scaled)
}

func (c *Client) merge(ctx context.Context, path string, fields any) error {
	patch, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	_, err = c.call(ctx, http.MethodPatch, path, "application/merge-patch+json", patch)
	return err
}

// Delete removes the object or collection at path, if it is there.
func (c *Client) Delete(ctx context.Context, path string) error {
	if _, err := c.call(ctx, http.MethodDelete, path, "", nil); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

func (c *Client) call(ctx context.Context, method, path, contentType string, body []byte) (data []byte, err error) {
	header := http.Header{}
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	err = c.stream(ctx, method, path, header, body, func(answer io.Reader) error {
		data, err = io.ReadAll(io.LimitReader(answer, maxAnswer))
		return err
	})
	return data, err
}

func (c *Client) stream(ctx context.Context, method, path string, header http.Header, body []byte, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = header
	resp, err := c.http.Do(req)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode < http.StatusMultipleChoices {
		return read(resp.Body)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	switch {
	case err != nil:
		return err
	case resp.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s %s: %w", method, path, ErrNotFound)
	case resp.StatusCode == http.StatusConflict:
		return fmt.Errorf("%s %s: %w: %s", method, path, ErrConflict, reason(data))
	}
	return fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, reason(data))
}

// reason takes the message from a Status, or the first failed check from a health report.
func reason(body []byte) string {
	var status struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(body, &status) == nil {
		return status.Message
	}
	for line := range strings.Lines(string(body)) {
		if check, failed := strings.CutPrefix(line, "[-]"); failed {
			return strings.TrimSuffix(strings.TrimSpace(check), ": reason withheld")
		}
	}
	return "no reason given"
}
