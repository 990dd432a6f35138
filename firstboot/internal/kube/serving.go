package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const (
	requestsPath  = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	servingSigner = "kubernetes.io/kubelet-serving"
	nodesGroup    = "system:nodes"
)

// SigningRequest is a CertificateSigningRequest.
type SigningRequest struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		Request    []byte   `json:"request"`
		SignerName string   `json:"signerName"`
		Usages     []string `json:"usages"`
		// The API server fills these two in from the caller's credential.
		Username string   `json:"username"`
		Groups   []string `json:"groups"`
	} `json:"spec,omitzero"`
	Status struct {
		Conditions  []requestCondition `json:"conditions"`
		Certificate []byte             `json:"certificate,omitempty"`
	} `json:"status"`
}

type requestCondition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// PendingServingRequests returns the undecided requests for a serving certificate that nodes have made.
func (c *Client) PendingServingRequests(ctx context.Context) (pending []SigningRequest, err error) {
	// Version 0 is answered from the API server's memory.
	query := url.Values{"fieldSelector": {"spec.signerName=" + servingSigner}, "resourceVersion": {"0"}}
	err = Each(ctx, c, requestsPath+"?"+query.Encode(), func(r SigningRequest) {
		if len(r.Status.Conditions) == 0 && r.madeBy(r.Node()) {
			pending = append(pending, r)
		}
	})
	return pending, err
}

// Node returns the name of the node that made the request.
func (r SigningRequest) Node() string { return strings.TrimPrefix(r.Spec.Username, nodeUser("")) }

func nodeUser(node string) string { return "system:node:" + node }

func (r SigningRequest) madeBy(node string) bool {
	return r.Spec.Username == nodeUser(node) && slices.Contains(r.Spec.Groups, nodesGroup)
}

// CheckServing returns nil if the node asks to serve under nothing but its name and addresses.
func (r SigningRequest) CheckServing(node string, addrs []netip.Addr) error {
	if !r.madeBy(node) || r.Spec.SignerName != servingSigner {
		return errors.New("it is not this node's request for a serving certificate")
	}
	for _, usage := range r.Spec.Usages {
		if usage != "server auth" && usage != "digital signature" && usage != "key encipherment" {
			return fmt.Errorf("it asks for the usage %q", usage)
		}
	}
	csr, err := ParseCSR(string(r.Spec.Request))
	if err != nil {
		return err
	}
	if csr.Subject.CommonName != nodeUser(node) || !slices.Equal(csr.Subject.Organization, []string{nodesGroup}) {
		return fmt.Errorf("it asks for the subject %q", csr.Subject)
	}
	if len(csr.EmailAddresses)+len(csr.URIs) > 0 {
		return errors.New("it asks for an email address or a URI")
	}
	for _, name := range csr.DNSNames {
		if name != node {
			return fmt.Errorf("it asks for the name %q", name)
		}
	}
	for _, ip := range csr.IPAddresses {
		if addr, _ := netip.AddrFromSlice(ip); !slices.Contains(addrs, addr.Unmap()) {
			return fmt.Errorf("it asks for the address %s", ip)
		}
	}
	return nil
}

// Approve approves the request as it was read, and not another that has since taken its name.
func (c *Client) Approve(ctx context.Context, r SigningRequest) error {
	patch := SigningRequest{Metadata: Metadata{ResourceVersion: r.Metadata.ResourceVersion}}
	patch.Status.Conditions = []requestCondition{{
		Type: "Approved", Status: "True", Reason: "OwnNameAndAddresses", Message: "Approved by firstbootd",
	}}
	return c.merge(ctx, requestsPath+"/"+url.PathEscape(r.Metadata.Name)+"/approval", patch)
}
