package steps

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/settings"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// joinLimit is how long a new machine has to join with the image that the cluster gave it.
const joinLimit = 30 * time.Minute

// catchUp gives a machine that is about to join the cluster's image, and then its settings. It
// returns nil once it has both, or has tried.
func (n *Node) catchUp(ctx context.Context, peer member.Peer) error {
	known := n.Store.Get()
	if known.Cluster != nil {
		return nil
	}
	news, err := peer.CatchUp(ctx, nodeapi.CatchUpRequest{Key: n.Config.SettingsKey()})
	switch {
	case err != nil && nodeapi.CodeOf(err) != nodeapi.CodeNotFound:
		return err
	case known.Awaits != "" && news.Founder != known.Awaits:
		return nodeapi.Errorf(nodeapi.CodeNotReady, "this control plane joins only the cluster that `imgctl etcd restore` brings back")
	case n.hasOlderImage(news):
		return n.fetchImage(ctx, peer, news.Image.RootHash)
	case news.Settings == nil || n.keepsSettings:
		return nil
	}
	next, err := n.fitSettings(*news.Settings)
	if err == nil && manifests.SameSettings(next, n.Settings()) {
		return nil
	}
	if err == nil {
		err = settings.Prepare(n.Root, n.Settings(), next)
	}
	if err != nil {
		n.keepOwnSettings(err)
		return nil
	}
	n.Progress.Note("taking the cluster's settings, revision " + manifests.RevisionOf(next))
	if err := n.Store.Update(func(s *state.State) { s.CatchingUp = true }); err != nil {
		return err
	}
	n.interruptRun()
	return sequence.ErrRestart
}

func (n *Node) keepOwnSettings(cause error) {
	n.keepsSettings = true
	n.Progress.Say("joining with the settings of its Ignition config, and not the cluster's: " + cause.Error())
}

func (n *Node) installCatchUp(ctx context.Context) (sequel, error) {
	next := restartDaemon
	if err := settings.Install(ctx, n.Root, n.System.Run); err != nil {
		n.keepOwnSettings(err)
		if next, err = goOn, settings.Undo(ctx, n.Root, n.System.Run); err != nil {
			return next, err
		}
	}
	return next, n.Store.Update(func(s *state.State) { s.CatchingUp = false })
}

// hasOlderImage takes the cluster's for the newer of two that have the same packages and Kubernetes.
func (n *Node) hasOlderImage(news nodeapi.CatchUp) bool {
	known, theirs := n.Store.Get(), news.Image
	// A machine that has tried the other slot is past this.
	tried := known.Change != nil || known.LastChange != nil || n.keepsImage
	if n.Slots == nil || tried || theirs.RootHash == "" || theirs.RootHash == n.rootHash() ||
		theirs.Profile != n.Image.Profile && !slices.Contains(theirs.Replaces, n.Image.Profile) {
		return false
	}
	order := semver.Compare(n.Image.Versions["kubernetes"], theirs.Kubernetes)
	return order < 0 || order == 0 && !n.Image.Date.After(news.ImageDate)
}

func (n *Node) fetchImage(ctx context.Context, peer member.Peer, rootHash string) error {
	n.Progress.Note("fetching the cluster's image")
	inventory, err := n.Slots.Inventory(ctx)
	if err == nil {
		err = peer.RunningImage(ctx, inventory.Write, func(delta io.Reader) error {
			_, err := n.Stage(ctx, delta)
			return err
		})
	}
	if err == nil {
		err = n.take(nodeapi.ChangeOrder{ID: rand.Text(), Kind: nodeapi.ChangeBoot, RootHash: rootHash, Limit: joinLimit}, nil)
	}
	if err == nil {
		return sequence.ErrRestart
	}
	if !member.Passing(err) && ctx.Err() == nil {
		n.keepsImage = true
		n.Progress.Note("joining with its own image, and not the cluster's: " + err.Error())
	}
	return err
}
