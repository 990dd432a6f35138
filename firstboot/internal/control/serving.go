package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

// approveServing approves the kubelets' requests for a serving certificate. It goes by the claims,
// since a kubelet can write any address into its Node. Others stay pending, for whoever knows better.
func (c session) approveServing(ctx context.Context, requests []kube.SigningRequest) error {
	var errs []error
	claims, refusals := map[string]ledger.Claim{}, map[string]bool{}
	for _, request := range requests {
		name := request.Node()
		claim, read := claims[name]
		if !read && isName(name) {
			var err error
			if claim, err = c.ledger.Cached().Claim(ctx, name); err != nil {
				return err
			}
			claims[name] = claim
		}
		// The founder's kubelet asks before the founder has registered.
		if !claim.Exists() && name == c.node.Store.Get().Name {
			continue
		}
		refusal := errors.New("no machine holds that name")
		if claim.Exists() {
			refusal = request.CheckServing(name, claim.Addresses)
		}
		if refusal == nil {
			// A request is often the first sign of a Node that lacks its labels.
			c.tending.due.Store(true)
			// Every control plane tries, and the first one wins.
			if err := c.api.Approve(ctx, request); !errors.Is(err, kube.ErrConflict) && !errors.Is(err, kube.ErrNotFound) {
				errs = append(errs, err)
			}
			continue
		}
		// Each reason is said once, though a kubelet asks again every 15 min.
		reason := fmt.Sprintf("of %.80q: %.200s", name, refusal)
		if !refusals[reason] && !c.tending.refusals[reason] {
			c.node.Note(fmt.Sprintf("not approving the kubelet's certificate request %.80q %s; if that is right, use `kubectl certificate approve`", request.Metadata.Name, reason))
		}
		refusals[reason] = true
	}
	c.tending.refusals = refusals
	return errors.Join(errs...)
}
