// Package operate looks at a running cluster and changes it, through the node API. It prints
// what nodes say as it comes, since the API's client has taken out all control characters.
package operate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

// Options names a cluster, and says where to print.
type Options struct {
	// File is the cluster file. The secrets lie beside it.
	File string
	// Addresses are asked in place of the machines that the file names. Each is HOST or HOST:PORT.
	Addresses         []string
	Results, Progress io.Writer
}

// Cluster is an operator's hold on one cluster.
type Cluster struct {
	options Options
	// file is nil if it has faults. Only what needs it fails with them.
	file         *cluster.Cluster
	fileErr      error
	controlPlane nodeconfig.ControlPlaneSettings

	secrets  *cluster.Secrets
	operator pki.Credential
	// oldest is the oldest generation that was not revoked when the command began.
	oldest int

	// printing is held for each line, since several nodes may change at once.
	printing sync.Mutex
}

// Open reads the cluster file and the operator's credential. It calls no node.
func Open(options Options) (*Cluster, error) {
	for _, address := range options.Addresses {
		if !isHost(address) {
			return nil, invalid.Errorf("--address %q is not a host, or a host and a port; give one such as 192.0.2.21", address)
		}
	}
	c := &Cluster{options: options}
	c.file, c.fileErr = cluster.Load(options.File)
	if err := c.openSecrets(); err != nil {
		return nil, errors.Join(c.fileErr, err)
	}
	if c.fileErr == nil {
		c.fileErr = c.readControlPlane()
	}
	if c.fileErr != nil {
		c.file = nil
		if len(options.Addresses) > 0 {
			c.warnf("%s cannot be used, so the machines that it lists are left out; `imgctl validate` says why", options.File)
		}
	}
	return c, nil
}

func (c *Cluster) openSecrets() (err error) {
	if c.secrets, err = cluster.OpenSecrets(c.options.File); err != nil {
		return err
	}
	c.oldest, _ = c.secrets.Generations()
	c.operator, err = c.secrets.Operator()
	return err
}

func (c *Cluster) readControlPlane() error {
	if c.file.Name != c.name() {
		return invalid.Errorf("%s names the cluster %s, but the secrets beside it are those of %s; change the name back", c.file.Path, c.file.Name, c.name())
	}
	config, err := c.file.NodeConfig(nodeconfig.ControlPlane)
	c.controlPlane = config.ControlPlane
	return err
}

func (c *Cluster) name() string { return c.operator.Identity().Cluster }

// client calls a node that must prove its role if that is the control plane's.
func (c *Cluster) client(host string, role nodeconfig.Role) *nodeapi.Client {
	options := []nodeapi.Option{nodeapi.NotBefore(c.oldest)}
	if role == nodeconfig.ControlPlane {
		options = append(options, nodeapi.OnlyControlPlanes())
	}
	return nodeapi.NewClient(host, c.operator, options...)
}

func (c *Cluster) resultf(format string, args ...any) {
	c.printing.Lock()
	defer c.printing.Unlock()
	fmt.Fprintf(c.options.Results, format+"\n", args...)
}

func (c *Cluster) notef(format string, args ...any) {
	c.printing.Lock()
	defer c.printing.Unlock()
	fmt.Fprintf(c.options.Progress, format+"\n", args...)
}

func (c *Cluster) warnf(format string, args ...any) { c.notef("imgctl: warning: "+format, args...) }

func isHost(address string) bool {
	if host, port, err := net.SplitHostPort(address); err == nil {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return false
		}
		address = host
	}
	if _, err := netip.ParseAddr(strings.Trim(address, "[]")); err == nil {
		return true
	}
	return address != "" && strconv.CanBackquote(address) && !strings.ContainsAny(address, "/@?#:,[]% \t")
}

func (c *Cluster) printJSON(document any) error {
	encoder := json.NewEncoder(c.options.Results)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
