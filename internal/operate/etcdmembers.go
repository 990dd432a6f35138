package operate

import (
	"cmp"
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// MemberReport is what `imgctl etcd members --json` prints. Fields are only ever added.
type MemberReport struct {
	APIVersion string               `json:"apiVersion"`
	Kind       string               `json:"kind"`
	Members    []nodeapi.EtcdMember `json:"members"`
}

// EtcdMembers prints etcd's members, as the first control plane that can list them has them.
func (c *Cluster) EtcdMembers(ctx context.Context, asJSON bool) error {
	members, err := c.soundMembers(ctx)
	if err != nil {
		return err
	}
	report := MemberReport{APIVersion: "imgctl/v1", Kind: "EtcdMembers"}
	for _, m := range members {
		if report.Members, err = c.call(m).EtcdMembers(ctx); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	if asJSON {
		return c.printJSON(report)
	}
	table := tabwriter.NewWriter(c.options.Results, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tID\tSTATE\tVERSION\tSIZE\tPEER URLS")
	for _, m := range report.Members {
		size := "-"
		if m.Size > 0 {
			size = fmt.Sprintf("%.1f MiB", mebibytes(m.Size))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", cmp.Or(m.Name, "-"), m.ID, cmp.Or(m.State, "-"), cmp.Or(m.Version, "-"), size, list(m.PeerURLs))
	}
	return table.Flush()
}
