package control

import (
	"context"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Resume makes a ledger that came from a backup this control plane's. The client is given, as nobody
// is served until the ledger knows of the revocations since the backup.
func (s *Service) Resume(ctx context.Context, api *kube.Client) error {
	self := s.node.Store.Get()
	c := session{Service: s, api: api, ledger: ledger.New(api), cluster: *self.Cluster}
	claims, err := c.ledger.ControlPlanes(ctx)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if claim.MachineID == self.MachineID || claim.Name != self.Name && !claim.IsAt(self.Addresses) {
			continue
		}
		// This machine's kubelet has taken over a Node of the same name.
		if claim.Name != self.Name {
			if err := api.Delete(ctx, kube.NodesPath+"/"+claim.Name); err != nil {
				return err
			}
		}
		if err := c.ledger.Release(ctx, claim); err != nil {
			return err
		}
	}
	record, version, err := c.ledger.Record(ctx)
	if err != nil || version == "" {
		return err
	}
	// Nodes ignore a serial below their copy's, and theirs may be from long after the backup.
	record.Serial, record.Oldest = max(record.Serial+1, time.Now().Unix()), max(record.Oldest, s.node.Oldest())
	settings := s.node.Config.ControlPlane
	record.Peers, record.Discovery = settings.Peers, nodeapi.Discovery(settings.Discovery)
	return c.ledger.PutRecord(ctx, record, version)
}
