//go:build e2e

package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

const (
	servingPath  = "/var/lib/kubelet/pki/kubelet-server-current.pem"
	requestsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
)

type signingRequest struct {
	Metadata kubeapi.Metadata `json:"metadata"`
	Spec     struct {
		Request    []byte   `json:"request"`
		SignerName string   `json:"signerName"`
		Usages     []string `json:"usages"`
	} `json:"spec"`
	Status struct {
		Certificate []byte `json:"certificate"`
	} `json:"status,omitzero"`
}

// fetchServingCertificate asks for one unless that on disk names the node's address, and waits until it is signed.
func (k *kubelet) fetchServingCertificate(ctx context.Context) error {
	if pair, err := tls.LoadX509KeyPair(servingPath, servingPath); err == nil && pair.Leaf.VerifyHostname(k.list("--node-ip")[0]) == nil {
		return nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + k.name, Organization: []string{"system:nodes"}}, DNSNames: []string{k.name}}
	for _, address := range k.list("--node-ip") {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	csr, csrErr := x509.CreateCertificateRequest(rand.Reader, template, key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(csrErr, keyErr, os.MkdirAll(filepath.Dir(servingPath), 0o755)); err != nil {
		return err
	}
	request := signingRequest{Metadata: kubeapi.Metadata{GenerateName: "csr-"}}
	request.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: csr})
	request.Spec.SignerName, request.Spec.Usages = "kubernetes.io/kubelet-serving", []string{"digital signature", "server auth"}
	if request, err = kubeapi.Send(ctx, k.api, http.MethodPost, requestsPath, request); err != nil {
		return err
	}
	for sleep(ctx, 2*time.Second) {
		signed, err := kubeapi.Get[signingRequest](ctx, k.api, requestsPath+"/"+request.Metadata.Name)
		if errors.Is(err, kubeapi.ErrNotFound) {
			return err
		}
		if certificate := signed.Status.Certificate; len(certificate) > 0 {
			return os.WriteFile(servingPath, append(certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600)
		}
	}
	return ctx.Err()
}
