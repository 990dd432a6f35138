package control

import (
	"context"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// Publish stores settings for the machines that join later.
func (s *Service) Publish(ctx context.Context, order nodeapi.PublishOrder) (nodeapi.Outcome, error) {
	return serve(s, func(c session) (outcome nodeapi.Outcome, err error) {
		if order.Settings == nil {
			return c.setCurrent(ctx, order)
		}
		if config := order.Settings.Config; len(config.Check()) > 0 || config.Cluster != c.cluster.Name {
			return outcome, nodeapi.Errorf(nodeapi.CodeInvalid, "the settings are not valid, or not for this cluster; use the imgctl that built the nodes' image")
		}
		revision := manifests.RevisionOf(*order.Settings)
		lacked, err := c.ledger.PutSettings(ctx, revision, *order.Settings, order.DryRun)
		if lacked {
			outcome.Actions = []string{"store the revision " + revision}
		}
		return outcome, err
	})
}

func (c session) setCurrent(ctx context.Context, order nodeapi.PublishOrder) (outcome nodeapi.Outcome, err error) {
	held, version, err := c.ledger.Current(ctx)
	if err != nil || maps.Equal(held, order.Current) {
		return outcome, err
	}
	if outcome.Actions = []string{"give these settings to the machines that join from now on"}; order.DryRun {
		return outcome, nil
	}
	stored, err := c.ledger.Revisions(ctx)
	if err != nil {
		return outcome, err
	}
	used := map[string]bool{}
	for key, revision := range order.Current {
		if used[revision] = true; !slices.Contains(stored, revision) {
			return outcome, nodeapi.Errorf(nodeapi.CodeConflict, "the cluster lacks the settings of %.80q; run `imgctl apply` again", key)
		}
	}
	claims, err := c.ledger.Claims(ctx)
	if err == nil {
		err = c.ledger.PutCurrent(ctx, order.Current, version)
	}
	for _, claim := range claims {
		used[claim.Annotations[nodeapi.RevisionAnnotation]] = true
	}
	for _, revision := range stored {
		if err == nil && !used[revision] {
			err = c.ledger.DropSettings(ctx, revision)
		}
	}
	return outcome, err
}

// SetImage records the image that the cluster has been upgraded to.
func (s *Service) SetImage(ctx context.Context, image nodeapi.ClusterImage) (nodeapi.Outcome, error) {
	return serve(s, func(c session) (nodeapi.Outcome, error) {
		_, err := c.updateRecord(ctx, func(record *nodeapi.Record, _ []ledger.Claim) error {
			record.Image = image
			return nil
		})
		return nodeapi.Outcome{Actions: []string{"give this image to the machines that join with an older one"}}, err
	})
}

// CatchUp tells a machine that is about to join what has changed since its config and image were made.
func (s *Service) CatchUp(ctx context.Context, caller nodeapi.Caller, request nodeapi.CatchUpRequest) (nodeapi.CatchUp, error) {
	return serve(s, func(c session) (news nodeapi.CatchUp, err error) {
		record, err := readRecord(ctx, c.ledger)
		if err == nil {
			err = checkGeneration(caller, record)
		}
		if err != nil {
			return news, err
		}
		if news.Founder = c.cluster.Founder; record.Image.RootHash != "" && record.Image.RootHash == c.node.RootHash {
			news.Image, news.ImageDate = record.Image, c.node.Image.Date
		}
		current, _, err := c.ledger.Current(ctx)
		if err != nil || current[request.Key] == "" {
			return news, err
		}
		settings, err := c.ledger.Settings(ctx, current[request.Key])
		// A control plane's settings hold secrets that no worker may have.
		if string(settings.Config.Role) == string(caller.Role) {
			news.Settings = &settings
		}
		return news, err
	})
}
