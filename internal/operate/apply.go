package operate

import (
	"context"
	"slices"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const withdrawnQuestion = "Is every control-plane Ignition config with the old peer list withdrawn, from user data, boot servers and media? " +
	"A blank machine that boots one asks only the old peers, and could found a second cluster."

// Apply takes the cluster file's peer list or discovery to the cluster, and lists the nodes whose
// other settings differ from the file's.
func (c *Cluster) Apply(ctx context.Context, change Change) error {
	if c.file == nil {
		return c.fileErr
	}
	s, err := c.surveyForOrder(ctx)
	if err != nil {
		return err
	}
	order := nodeapi.PeersOrder{Peers: slices.Sorted(slices.Values(c.controlPlane.Peers)), Discovery: nodeapi.Discovery(c.controlPlane.Discovery)}
	if record := s.list.Record; slices.Equal(order.Peers, slices.Sorted(slices.Values(record.Peers))) && order.Discovery == record.Discovery {
		c.resultf("The cluster has the peer list of %s already.", c.file.Path)
	} else {
		done, err := c.order(ctx, change, withdrawnQuestion, func(dryRun bool) (nodeapi.Outcome, error) {
			order.DryRun = dryRun
			return c.call(s.lister).SetPeers(ctx, order)
		})
		if err != nil {
			return err
		}
		if done {
			c.refreshAll(ctx, s, func(nodeapi.Status) bool { return true })
			c.resultf("Make the Ignition configs anew with `imgctl ignition`, and boot any new control planes with them.")
		}
	}
	c.resultf("This release applies nothing but the peer list.")
	differ := false
	for _, node := range s.list.Nodes {
		differ = c.revisionDiffers(node, s.joinedRow(node).Status) || differ
	}
	if differ {
		c.resultf("A node takes other settings only with a new Ignition config and `imgctl node reset`.")
	}
	return nil
}

// revisionDiffers also says so, or says why it cannot tell.
func (c *Cluster) revisionDiffers(node nodeapi.Node, status *nodeapi.Status) bool {
	selector := cluster.Selector{Role: nodeconfig.Role(node.Role), Pool: node.Pool}
	if slices.ContainsFunc(c.file.Machines(), func(m cluster.Machine) bool { return m.Name == node.Name }) {
		selector = cluster.Selector{Node: node.Name}
	}
	config, err := c.file.Resolve(selector)
	if err != nil {
		c.resultf("%s was not compared with the file: %v", node.Name, err)
		return false
	}
	secrets := c.file.RedactedSecrets(selector)
	switch want := manifests.Revision(manifests.Node{Config: config, Secrets: secrets}); {
	case status == nil || status.Revision == "":
		c.resultf("%s was not compared with the file: it has not told its revision", node.Name)
	case hasRedactedFile(secrets):
		c.resultf("%s was not compared with the file: its revision covers a file in secrets/", node.Name)
	case status.Revision != want:
		c.resultf("%s has revision %s, and the file gives %s", node.Name, status.Revision, want)
		return true
	}
	return false
}

func hasRedactedFile(secrets nodeconfig.Secrets) bool {
	for _, data := range secrets.Files {
		if string(data) == "REDACTED\n" {
			return true
		}
	}
	return false
}
