package steps

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

const servingCertPath = kube.KubeletServingPath

func (n *Node) awaitServingCert(ctx context.Context) error {
	const what = "the kubelet's serving certificate"
	if n.asksForKubelet() {
		return n.awaitKubelet(ctx, registerLimit, func() string {
			if err := n.keepServingCert(ctx); err != nil && !n.hasCert(ownCertPath, ownKeyPath) {
				return what + ": " + cmp.Or(n.tendErr, err).Error()
			}
			return ""
		})
	}
	// What a kubelet asks for under a cloud's controller is left to the user's approver, which may come later.
	if wanted, err := n.wantsServingCert(); err != nil || !wanted || n.hasController() {
		return err
	}
	return n.awaitKubelet(ctx, registerLimit, func() string {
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
func (n *Node) hasServingCert() bool { return n.hasCert(servingCertPath, servingCertPath) }

func (n *Node) hasCert(certPath, keyPath string) bool {
	pair, err := tls.LoadX509KeyPair(n.Root.Path(certPath), n.Root.Path(keyPath))
	return err == nil && n.serves(pair.Leaf)
}

func (n *Node) serves(cert *x509.Certificate) bool {
	return time.Now().Before(cert.NotAfter) &&
		!slices.ContainsFunc(n.Store.Get().Addresses, func(a netip.Addr) bool { return cert.VerifyHostname(a.String()) != nil })
}
