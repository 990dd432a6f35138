package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	containerdLimit  = 3 * time.Minute
)

// images tells containerd of the baked images. Only manifests and configs are imported: the
// snapshotter finds each layer in its cache.
func (n *Node) images(ctx context.Context) error {
	err := n.Progress.AwaitSoon(ctx, containerdLimit, func() (string, error) {
		if n.Root.Exists(containerdSocket) {
			return "", nil
		}
		return "containerd to start", nil
	})
	if err != nil {
		return fmt.Errorf("%w%s", err, n.lastLogged(ctx, "containerd.service"))
	}
	n.importing.Lock()
	defer n.importing.Unlock()
	if n.Slots != nil {
		// The idle slot must not keep the running one from working, whose images are looked for below.
		if err := errors.Join(n.Slots.Attach(ctx), n.importSlots(ctx)); err != nil {
			n.Progress.Note("the idle slot may be of no use: " + err.Error())
		}
	}
	missing, err := n.missingImages(ctx)
	if err != nil || len(missing) == 0 {
		return err
	}
	n.Progress.Detail("importing")
	if err := n.importImages(ctx, ""); err != nil {
		return err
	}
	if missing, err = n.missingImages(ctx); err != nil || len(missing) == 0 {
		return err
	}
	return fmt.Errorf("%s lacks %s; build the image again", imagemeta.ContainersPath, strings.Join(missing, ", "))
}

// importImages imports those of the slot that is mounted at root.
func (n *Node) importImages(ctx context.Context, root string) error {
	defer n.System.Sync()
	// The label keeps the kubelet from collecting images that no registry could give back.
	_, err := n.ctrImages(ctx, "import", "--snapshotter", "erofs", "--label", "io.cri-containerd.pinned=pinned", root+imagemeta.ContainersPath)
	return err
}

func (n *Node) missingImages(ctx context.Context) ([]string, error) {
	out, err := n.ctrImages(ctx, "list", "--quiet")
	if err != nil {
		return nil, err
	}
	known := strings.Fields(string(out))
	var missing []string
	for _, container := range n.Image.Containers {
		if !slices.Contains(known, container.Reference()) {
			missing = append(missing, container.Reference())
		}
	}
	slices.Sort(missing)
	return missing, nil
}

func (n *Node) ctrImages(ctx context.Context, args ...string) ([]byte, error) {
	return n.System.Run(ctx, "ctr", append([]string{"--namespace", "k8s.io", "images"}, args...)...)
}
