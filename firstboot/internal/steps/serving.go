package steps

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const servingCertPath = kubeletDir + "/pki/kubelet-server-current.pem"

func (n *Node) awaitServingCert(ctx context.Context) error {
	if wanted, err := n.wantsServingCert(); err != nil || !wanted {
		return err
	}
	return n.awaitKubelet(ctx, registerLimit, func() string {
		const what = "the kubelet's serving certificate"
		switch {
		case n.hasServingCert():
			return ""
		case n.tendErr != nil:
			return what + ": " + n.tendErr.Error()
		}
		return what
	})
}

// wantsServingCert reports whether the kubelet asks for one, which the cluster file can turn off.
func (n *Node) wantsServingCert() (bool, error) {
	if values := n.Config.Components.Kubelet.Args["rotate-server-certificates"]; len(values) > 0 {
		return strconv.ParseBool(values[len(values)-1])
	}
	data, err := n.Root.ReadFile(kubeletConfigPath)
	if err != nil {
		return false, err
	}
	var config struct {
		ServerTLSBootstrap bool `json:"serverTLSBootstrap"`
	}
	if err := yaml.Unmarshal(data, &config); err != nil {
		return false, fmt.Errorf("%s: %w", kubeletConfigPath, err)
	}
	return config.ServerTLSBootstrap, nil
}

// hasServingCert reports whether `kubectl logs` and `exec` can reach the kubelet at its addresses.
func (n *Node) hasServingCert() bool {
	pair, err := tls.LoadX509KeyPair(n.Root.Path(servingCertPath), n.Root.Path(servingCertPath))
	if err != nil || time.Now().After(pair.Leaf.NotAfter) {
		return false
	}
	// A cloud's controller chooses which addresses the kubelet asks for.
	return n.Config.CloudProvider == nodeconfig.CloudExternal ||
		!slices.ContainsFunc(n.Store.Get().Addresses, func(a netip.Addr) bool { return pair.Leaf.VerifyHostname(a.String()) != nil })
}
