package server

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// adminUser is who the operator is in Kubernetes' audit log.
const adminUser = "imgctl:operator"

func (s Server) adminCertificate(r *http.Request) (nodeapi.Certificate, error) {
	csr, err := readCSR(r)
	if err != nil {
		return nodeapi.Certificate{}, &nodeapi.Error{Code: nodeapi.CodeInvalid, Message: "the certificate request is not valid: " + err.Error()}
	}
	ca, err := s.CA()
	if err != nil {
		return nodeapi.Certificate{}, err
	}
	cert, err := ca.SignAdmin(adminUser, csr.PublicKey)
	if err != nil {
		return nodeapi.Certificate{}, err
	}
	s.Log.Printf("gave the operator at %s an administrator's certificate", r.RemoteAddr)
	return nodeapi.Certificate{
		Cluster:     s.Config.Cluster,
		Certificate: certificatePEM(cert),
		CA:          certificatePEM(ca.Certificate.Raw),
		Endpoint:    s.Config.ControlPlane.Endpoint,
		Port:        manifests.APIServerPort,
	}, nil
}

func readCSR(r *http.Request) (*x509.CertificateRequest, error) {
	var request nodeapi.CertificateRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	block, _ := pem.Decode([]byte(request.CSR))
	if block == nil {
		return nil, errors.New("csr is not PEM")
	}
	csr, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return csr, csr.CheckSignature()
}

func certificatePEM(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
