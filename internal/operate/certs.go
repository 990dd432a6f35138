package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const day = 24 * time.Hour

// CertificateReport is what `imgctl certs check --json` prints. Fields are only ever added.
type CertificateReport struct {
	APIVersion string             `json:"apiVersion"`
	Kind       string             `json:"kind"`
	Nodes      []NodeCertificates `json:"nodes"`
}

// NodeCertificates holds one node's certificates, or says why it does not.
type NodeCertificates struct {
	Name         string        `json:"name"`
	Problem      string        `json:"problem,omitempty"`
	Certificates []Certificate `json:"certificates,omitempty"`
}

// Certificate is the end of one, with a warning if that is near.
type Certificate struct {
	nodeapi.Expiry
	Warning string `json:"warning,omitempty"`
}

// CheckCertificates prints when each certificate ends. It fails if one is near that, or a node cannot be asked.
func (c *Cluster) CheckCertificates(ctx context.Context, asJSON bool) error {
	// It must work while Kubernetes is down, which an expired certificate causes.
	s, err := c.survey(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.split(), s.listErr); err != nil {
		return err
	}
	report := CertificateReport{APIVersion: "imgctl/v1", Kind: "CertificateReport", Nodes: []NodeCertificates{}}
	var faults []error
	for _, n := range c.reachAll(ctx, s) {
		node, err := NodeCertificates{Name: n.node.Name}, n.err
		var expiries []nodeapi.Expiry
		if err == nil {
			expiries, err = c.call(n.machine).Certificates(ctx)
		}
		if err != nil {
			node.Problem, faults = err.Error(), append(faults, fmt.Errorf("%s was not checked: %w", n, err))
		}
		for _, expiry := range expiries {
			warning := warningFor(expiry)
			if node.Certificates = append(node.Certificates, Certificate{expiry, warning}); warning != "" {
				faults = append(faults, fmt.Errorf("%s: %s %s", n, expiry.Name, warning))
			}
		}
		report.Nodes = append(report.Nodes, node)
	}
	if asJSON {
		err = c.printJSON(report)
	} else {
		err = c.printCertificates(report)
	}
	return errors.Join(err, errors.Join(faults...))
}

func warningFor(expiry nodeapi.Expiry) string {
	within, cure := 365*day, "nothing renews a CA, so plan a new cluster"
	switch expiry.RenewedBy {
	case "":
	case "kubelet":
		within, cure = 30*day, "the kubelet should have renewed it, so look at `imgctl logs --source kubelet`"
	default:
		// A week is left for the node to get the turn.
		within, cure = nodeapi.RenewBefore-7*day, "run `imgctl certs renew`"
	}
	switch {
	case expiry.Left <= 0:
		return "has expired; " + cure
	case expiry.Left < within:
		return fmt.Sprintf("expires in %d days; %s", expiry.Left/day, cure)
	}
	return ""
}

func (c *Cluster) printCertificates(report CertificateReport) error {
	table := tabwriter.NewWriter(c.options.Results, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tCERTIFICATE\tEXPIRES\tDAYS LEFT\tRENEWED BY")
	for _, node := range report.Nodes {
		for _, cert := range node.Certificates {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", node.Name, cert.Name, cert.NotAfter.UTC().Format(time.DateOnly), cert.Left/day, cmp.Or(cert.RenewedBy, "-"))
		}
	}
	return table.Flush()
}
