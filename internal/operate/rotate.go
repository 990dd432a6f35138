package operate

import (
	"context"
	"fmt"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

// Rotate makes a new generation of credentials and, unless offline, hands it to the cluster. If the
// cluster lacks the newest that exists, it gets that one instead.
func (c *Cluster) Rotate(ctx context.Context, offline bool, change Change) (err error) {
	var s *survey
	if !offline {
		if s, err = c.surveyForSecrets(ctx); err != nil {
			return err
		}
	}
	_, generation := c.secrets.Generations()
	makeNew := offline || s.list.Record.Generation == generation
	var plan nodeapi.Outcome
	if makeNew {
		generation++
		plan.Actions = append(plan.Actions, fmt.Sprintf("write generation %d to the secrets folder", generation))
	} else {
		c.notef("The cluster lacks generation %d, which exists already, so no other is made.", generation)
	}
	if !offline {
		plan.Actions = append(plan.Actions, fmt.Sprintf("hand generation %d to the cluster, and have each node take it", generation))
	}
	if agreed, err := c.agree(ctx, change, plan, ""); !agreed {
		return err
	}
	if makeNew {
		if err := c.secrets.Rotate(); err != nil {
			return err
		}
		if err := c.openSecrets(); err != nil {
			return err
		}
		c.resultf("Generation %d is in the secrets folder. Back the folder up again.", generation)
	}
	if !offline {
		if err := c.handOver(ctx, s); err != nil {
			return fmt.Errorf("the cluster does not have generation %d: %w; run the command again to hand it over", generation, err)
		}
	}
	c.resultf("Make the Ignition configs anew with `imgctl ignition`, and replace every stored copy. The old ones work until `imgctl secrets revoke`.")
	return nil
}

func (c *Cluster) surveyForSecrets(ctx context.Context) (*survey, error) {
	s, err := c.surveyForOrder(ctx)
	if s != nil && len(s.members) == 0 {
		return nil, fmt.Errorf("%w\nIf the cluster does not exist yet, add --offline", err)
	}
	if err != nil {
		return nil, err
	}
	if _, newest := c.secrets.Generations(); s.list.Record.Generation > newest {
		return nil, fmt.Errorf("the cluster has generation %d, but this secrets folder ends at %d; use the folder in which `imgctl secrets rotate` last ran",
			s.list.Record.Generation, newest)
	}
	return s, nil
}

func (c *Cluster) handOver(ctx context.Context, s *survey) error {
	order, err := c.newestCredentials()
	if err != nil {
		return err
	}
	if err := c.done(c.call(s.lister).SetCredentials(ctx, order)); err != nil {
		return err
	}
	_, newest := c.secrets.Generations()
	c.refreshAll(ctx, s, func(status nodeapi.Status) bool { return status.Generation >= newest })
	return nil
}

func (c *Cluster) newestCredentials() (order nodeapi.CredentialsOrder, err error) {
	if order.ControlPlane, err = c.keyPair(pki.ControlPlane); err != nil {
		return order, err
	}
	order.Worker, err = c.keyPair(pki.Worker)
	return order, err
}

func (c *Cluster) keyPair(role pki.Role) (*nodeapi.KeyPair, error) {
	credential, err := c.secrets.RoleCredential(role)
	if err != nil {
		return nil, err
	}
	return &nodeapi.KeyPair{Certificate: credential.CertPEM(), Key: credential.KeyPEM()}, nil
}
