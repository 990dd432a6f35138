package control

import (
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

// EncryptionKeyPath holds the key of the Secrets in etcd.
const EncryptionKeyPath = "/var/lib/imgctl/encryption.key"

// SharedKeyPaths lists the files that are the same on all control planes: those in Admission.Keys.
var SharedKeyPaths = []string{
	kube.PKIDir + "/ca.crt", kube.PKIDir + "/ca.key",
	kube.PKIDir + "/front-proxy-ca.crt", kube.PKIDir + "/front-proxy-ca.key",
	kube.PKIDir + "/etcd/ca.crt", kube.PKIDir + "/etcd/ca.key",
	kube.PKIDir + "/sa.pub", kube.PKIDir + "/sa.key",
	EncryptionKeyPath,
}

// admission returns what the applicant gets if it is admitted.
func (c session) admission(a applicant) (nodeapi.Admission, error) {
	ca, err := kube.LoadCA(c.node.Root)
	if err != nil {
		return nodeapi.Admission{}, lostKey(err)
	}
	admission := nodeapi.Admission{ClusterID: c.cluster.ID, Founder: c.cluster.Founder, Record: a.record, CA: kube.CertificatePEM(ca.Certificate.Raw)}
	switch {
	case a.Role == pki.ControlPlane:
		admission.Keys, err = c.sharedKeys()
	// A member that only reports a change keeps the certificate that it has.
	case a.request.CSR != "" || a.request.ClusterID == "":
		admission.Kubelet, err = kubeletCertificate(ca, a.request)
	}
	return admission, err
}

func (s *Service) sharedKeys() (map[string][]byte, error) {
	keys := map[string][]byte{}
	for _, path := range SharedKeyPaths {
		data, err := s.node.Root.ReadFile(path)
		if err != nil {
			return nil, lostKey(err)
		}
		keys[path] = data
	}
	return keys, nil
}

func lostKey(err error) error {
	return nodeapi.Errorf(nodeapi.CodeInternal, "the control plane cannot read its keys: %v; copy them from another control plane", err)
}

// kubeletCertificate takes nothing but the key from the request's CSR.
func kubeletCertificate(ca kube.CA, request nodeapi.JoinRequest) (string, error) {
	csr, err := kube.ParseCSR(request.CSR)
	if err != nil {
		return "", nodeapi.Errorf(nodeapi.CodeInvalid, "the kubelet's certificate request is not valid: %v", err)
	}
	der, err := ca.SignKubelet(request.Name, csr.PublicKey)
	if err != nil {
		return "", nodeapi.Errorf(nodeapi.CodeInternal, "sign the kubelet's certificate: %v", err)
	}
	return kube.CertificatePEM(der), nil
}
