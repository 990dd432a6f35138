//go:build e2e

// Package kubeapi is the little of a Kubernetes client that the tests and their kubelet need.
package kubeapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"sigs.k8s.io/yaml"
)

// The refusals that callers act on.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
)

// Client calls a server that speaks JSON over mutual TLS, as etcd's gateway also does.
type Client struct {
	Server string
	// Ahead is how far the server's clock is ahead, and so the dates of its certificate.
	Ahead time.Duration
	// Dial, if it is set, makes the connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	tls  *tls.Config
}

// New returns a client from PEM.
func New(server string, ca, cert, key []byte) (Client, error) {
	pair, err := tls.X509KeyPair(cert, key)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return Client{Server: server, tls: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}}, err
}

// Load returns the client of a kubeconfig that has one cluster and one user.
func Load(path string) (Client, error) {
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server string
				CA     []byte `json:"certificate-authority-data"`
			}
		}
		Users []struct {
			User struct {
				Cert []byte `json:"client-certificate-data"`
				Key  []byte `json:"client-key-data"`
			}
		}
	}
	if err := ReadYAML(path, &config); err != nil {
		return Client{}, err
	}
	if len(config.Clusters) != 1 || len(config.Users) != 1 {
		return Client{}, fmt.Errorf("%s does not have one cluster and one user", path)
	}
	cluster, user := config.Clusters[0].Cluster, config.Users[0].User
	return New(cluster.Server, cluster.CA, user.Cert, user.Key)
}

// ReadYAML decodes a file of YAML or JSON.
func ReadYAML[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}

// Get reads an object.
func Get[T any](ctx context.Context, c Client, path string) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, nil)
}

// Send creates or replaces an object, or merges a patch into it, and returns the result.
func Send[T any](ctx context.Context, c Client, method, path string, object T) (T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	return call[T](ctx, c, method, path, body)
}

func call[T any](ctx context.Context, c Client, method, path string, body []byte) (result T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	config := c.tls.Clone()
	config.Time = func() time.Time { return time.Now().Add(c.Ahead) }
	client := http.Client{Transport: &http.Transport{DialContext: c.Dial, TLSClientConfig: config, DisableKeepAlives: true}, Timeout: 15 * time.Second}
	response, err := client.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return result, err
	case response.StatusCode == http.StatusNotFound:
		return result, fmt.Errorf("%s: %w", path, ErrNotFound)
	case response.StatusCode == http.StatusConflict:
		return result, fmt.Errorf("%s: %w", path, ErrConflict)
	case response.StatusCode >= http.StatusMultipleChoices:
		return result, fmt.Errorf("%s %s: %s", method, path, answer)
	}
	err = json.Unmarshal(answer, &result)
	return result, err
}
