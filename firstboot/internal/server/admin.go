package server

import (
	"context"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// adminUser is who the operator is in Kubernetes' audit log.
const adminUser = "imgctl:operator"

func (s Server) adminCertificate(_ context.Context, c *call, request nodeapi.CertificateRequest) error {
	csr, err := kube.ParseCSR(request.CSR)
	if err != nil {
		return nodeapi.Errorf(nodeapi.CodeInvalid, "the certificate request is not valid: %v", err)
	}
	ca, err := s.Node.CA()
	if err != nil {
		return err
	}
	cert, err := ca.SignAdmin(adminUser, csr.PublicKey)
	if err != nil {
		return err
	}
	s.Log.Printf("gave the operator at %s an administrator's certificate", c.caller.Source)
	return reply(c, nodeapi.Certificate{
		Cluster:     s.Config.Cluster,
		Certificate: kube.CertificatePEM(cert),
		CA:          kube.CertificatePEM(ca.Certificate.Raw),
		Endpoint:    s.Config.ControlPlane.Endpoint,
		Port:        manifests.APIServerPort,
	})
}
