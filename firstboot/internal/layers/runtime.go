package layers

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
)

const blobsDir = "/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/"

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

type image struct {
	// ID is the digest of the image's config.
	ID                    string
	RepoTags, RepoDigests []string
}

type container struct {
	ID, State, ImageID, ImageRef string
	Image                        struct{ Image string }
}

// uses tries every field, because releases of containerd differ in which holds the image's ID.
func (c container) uses(i image) bool {
	return slices.ContainsFunc(slices.Concat([]string{i.ID}, i.RepoDigests, i.RepoTags), func(name string) bool {
		return name == c.ImageID || name == c.ImageRef || name == c.Image.Image
	})
}

func (i image) layers(root host.Root) ([]layer, error) {
	var config struct {
		RootFS struct {
			DiffIDs []string `json:"diff_ids"`
		}
	}
	data, err := root.ReadFile(blobsDir + strings.TrimPrefix(i.ID, "sha256:"))
	if err == nil {
		err = json.Unmarshal(data, &config)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the config of the container image %s: %w; remove it with `crictl rmi`", i.ID, err)
	}
	var layers []layer
	for _, digest := range config.RootFS.DiffIDs {
		if id := strings.TrimPrefix(digest, "sha256:"); digestForm.MatchString(digest) {
			layers = append(layers, layer("sha256/"+id[:2]+"/"+id+".erofs"))
		}
	}
	return layers, nil
}

func crictl(ctx context.Context, run slots.Runner, args ...string) ([]byte, error) {
	return run(ctx, "crictl", append([]string{"--timeout", "2m"}, args...)...)
}

// contents is what containerd holds.
type contents struct {
	Images     []image
	Containers []container
}

func askRuntime(ctx context.Context, run slots.Runner) (contents, error) {
	var c contents
	for _, args := range [][]string{{"images", "-o", "json"}, {"ps", "-a", "-o", "json"}} {
		out, err := crictl(ctx, run, args...)
		if err != nil {
			return c, err
		}
		if err := json.Unmarshal(out, &c); err != nil {
			return c, fmt.Errorf("reading what `crictl %s` printed: %w", args[0], err)
		}
	}
	return c, nil
}
