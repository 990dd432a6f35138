package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

// Ignition returns the config that makes the selected machines nodes. It holds their role's key
// and their logins. The same files and secrets always give the same bytes.
func (c *Cluster) Ignition(secrets *Secrets, s Selector) ([]byte, error) {
	config, _, err := c.ignition(secrets, s)
	return config, err
}

// IgnitionPointer returns a small config that fetches Ignition's result from source, and checks
// its hash.
func (c *Cluster) IgnitionPointer(secrets *Secrets, s Selector, source string) ([]byte, error) {
	full, settings, err := c.ignition(secrets, s)
	if err != nil {
		return nil, err
	}
	pointer, err := provision.Pointer(settings, source, full)
	if err != nil {
		return nil, invalid.Errorf("the pointer's source %w", err)
	}
	return pointer, nil
}

func (c *Cluster) ignition(secrets *Secrets, s Selector) ([]byte, types.Ignition, error) {
	node, err := c.resolveUsable(s)
	if owner := secrets.index.Cluster; err == nil && owner != c.Name {
		err = invalid.Errorf("%s names the cluster %s, but %s is that of %s; change the name back, or run `imgctl init` in another folder for a new cluster",
			c.Path, c.Name, secrets.dir, owner)
	}
	if err != nil {
		return nil, types.Ignition{}, err
	}
	m, _ := c.find(s) // Resolve has found it.
	private, loginErr := c.nodeSecrets(m, c.fromDisk())
	credential, keyErr := secrets.RoleCredential(pki.Role(node.Role))
	if err := errors.Join(loginErr, keyErr); err != nil {
		return nil, types.Ignition{}, err
	}
	files, err := ownFiles(node, private, credential)
	if err != nil {
		return nil, types.Ignition{}, err
	}
	if oldest, _ := secrets.Generations(); oldest > 1 {
		files = append(files, provision.File(nodeconfig.OldestPath, 0o644, fmt.Appendln(nil, oldest)))
	}
	if node.State.Encryption != "" {
		recovery, err := secrets.recovery()
		if err != nil {
			return nil, types.Ignition{}, err
		}
		files = append(files, provision.File(nodeconfig.RecoveryPath, 0o644, fmt.Appendln(nil, recovery.Recipient())))
	}
	settings := ignitionSettings(node, private)
	config, err := provision.Merge(m.butane(), types.Config{Ignition: settings, Storage: types.Storage{Files: files}})
	return config, settings, err
}

func canComeUp(node nodeconfig.Config) error {
	if node.Role == nodeconfig.Worker && node.ControlPlane.Size() == 0 {
		return invalid.Errorf("a worker would not know where its cluster is; list the control plane's address or DNS name in controlPlane.peers, " +
			"or set controlPlane.discovery")
	}
	return nil
}

func ownFiles(node nodeconfig.Config, private nodeconfig.Secrets, credential pki.Credential) ([]types.File, error) {
	nodeJSON, nodeErr := json.MarshalIndent(node, "", "  ")
	privateJSON, privateErr := json.Marshal(private)
	if err := errors.Join(nodeErr, privateErr); err != nil {
		return nil, fmt.Errorf("encode the node config: %w", err)
	}
	files := []types.File{
		provision.File(nodeconfig.Path, 0o644, append(nodeJSON, '\n')),
		provision.File(nodeconfig.CAPath, 0o644, credential.CAPEM()),
		provision.File(nodeconfig.CertPath, 0o644, credential.CertPEM()),
		provision.File(nodeconfig.KeyPath, 0o600, credential.KeyPEM()),
	}
	if !private.IsEmpty() {
		files = append(files, provision.File(nodeconfig.SecretsPath, 0o600, append(privateJSON, '\n')))
	}
	return files, nil
}

// ignitionSettings are for Ignition's own fetches, which come before any file is written.
func ignitionSettings(node nodeconfig.Config, private nodeconfig.Secrets) (settings types.Ignition) {
	settings.Proxy.HTTPProxy = withLogin(node.Proxy.HTTP, private.HTTPProxy)
	settings.Proxy.HTTPSProxy = withLogin(node.Proxy.HTTPS, private.HTTPSProxy)
	for _, entry := range node.Proxy.NoProxy {
		settings.Proxy.NoProxy = append(settings.Proxy.NoProxy, types.NoProxyItem(entry))
	}
	if len(node.TrustedCAs) > 0 {
		settings.Security.TLS.CertificateAuthorities = []types.Resource{provision.Embed([]byte(strings.Join(node.TrustedCAs, "")))}
	}
	return settings
}

func withLogin(proxy string, l nodeconfig.Login) *string {
	parsed, err := url.Parse(proxy)
	if err != nil || proxy == "" {
		return nil
	}
	if l.User != "" {
		parsed.User = url.UserPassword(l.User, l.Password)
	}
	return new(parsed.String())
}
