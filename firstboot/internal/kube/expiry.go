package kube

import (
	"crypto/x509"
	"encoding/pem"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/kubeconfig"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Who renews a certificate.
const (
	ByFirstbootd = "firstbootd"
	ByKubelet    = "kubelet"
)

// KubeletServingPath holds the serving certificate that a kubelet has asked for.
const KubeletServingPath = "/var/lib/kubelet/pki/kubelet-server-current.pem"

// Leaves names the key pairs in PKIDir that kubeadm signs for a control plane.
var Leaves = []string{"apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client"}

// Kubeconfigs are those that kubeadm writes on a control plane.
var Kubeconfigs = []string{
	"/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf", KubeletConfigPath,
	"/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf",
}

// Expiries lists a node's certificates, apart from those that it lacks or cannot read.
func Expiries(root host.Root, controlPlane bool) (all []nodeapi.Expiry) {
	add := func(renewedBy, path string) {
		if cert := ReadCertificate(root, path); cert != nil {
			all = append(all, nodeapi.Expiry{Name: path, NotAfter: cert.NotAfter, Left: time.Until(cert.NotAfter), RenewedBy: renewedBy})
		}
	}
	for _, ca := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		add("", PKIDir+"/"+ca+".crt")
	}
	add(ByKubelet, KubeletCurrentPath)
	add(ByKubelet, KubeletServingPath)
	// A worker's kubelet.conf only gets the kubelet its first certificate.
	if controlPlane {
		for _, leaf := range Leaves {
			add(ByFirstbootd, PKIDir+"/"+leaf+".crt")
		}
		for _, path := range Kubeconfigs {
			add(ByFirstbootd, path)
		}
	}
	return all
}

// ReadCertificate returns the first in a PEM file or the user's in a kubeconfig, or nil.
func ReadCertificate(root host.Root, path string) *x509.Certificate {
	data, _ := root.ReadFile(path)
	var config kubeconfig.File
	if yaml.Unmarshal(data, &config) == nil && len(config.Users) > 0 {
		data = config.Users[0].User.Certificate
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			return cert
		}
	}
	return nil
}
