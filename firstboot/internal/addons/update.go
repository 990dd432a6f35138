package addons

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

// KubeProxy names the record of what kubeadm installs. Update leaves it alone.
const KubeProxy = "kube-proxy"

var (
	// holdsData matches the objects whose removal would take others, or a volume, along.
	holdsData = regexp.MustCompile(`/(namespaces|customresourcedefinitions|persistentvolumes|persistentvolumeclaims)/[^/]+$`)
	// apiVersion matches the start of a path, with the one part that may differ for the same object.
	apiVersion = regexp.MustCompile(`^(/api|/apis/[^/]+)/[^/]+`)
)

// Update makes the cluster have these add-ons and no others, apart from those that were handed over.
func (i Installer) Update(ctx context.Context, wanted []manifests.Addon) error {
	return i.inTurn(ctx, func(ctx context.Context) error {
		var installed []string
		err := kube.EachMetadata(ctx, i.API, recordsPath, func(m kube.Metadata) {
			if name, ok := strings.CutPrefix(m.Name, recordPrefix); ok && name != KubeProxy {
				installed = append(installed, name)
			}
		})
		if err != nil {
			return err
		}
		// Those that go are first, as another may take over their objects.
		for _, name := range installed {
			if !slices.ContainsFunc(wanted, func(addon manifests.Addon) bool { return addon.Name == name }) {
				if err := i.remove(ctx, name); err != nil {
					return fmt.Errorf("remove %s: %w", name, err)
				}
			}
		}
		for _, addon := range wanted {
			if err := i.update(ctx, addon); err != nil {
				return fmt.Errorf("%s: %w", addon.Name, err)
			}
		}
		return nil
	})
}

func (r record) handedOver() bool { return r.Data.InstalledBy != "" && r.Data.Managed != "true" }

func (i Installer) update(ctx context.Context, addon manifests.Addon) error {
	old, err := i.load(ctx, addon.Name)
	if err != nil || old.handedOver() || old.Data.Digest == i.Digest(addon) && old.Data.Image == i.Image {
		return err
	}
	if err := i.unsettle(ctx, addon.Name, old); err != nil {
		return err
	}
	if old.Data.Release != "" && (addon.Chart == "" || addon.Namespace != old.Data.Release) {
		if err := i.uninstallChart(ctx, addon.Name, old.Data.Release); err != nil {
			return err
		}
	}
	next, err := i.put(ctx, addon, true)
	if err == nil {
		err = i.prune(ctx, old, next)
	}
	if err == nil && old.Data.Digest != next.Data.Digest {
		err = i.restartPods(ctx, addon, next.Data.Digest)
	}
	if err != nil {
		return err
	}
	return i.save(ctx, addon.Name, next, true)
}

// restartPods rolls a pod network's pods, which read their ConfigMap only when they start.
func (i Installer) restartPods(ctx context.Context, addon manifests.Addon, digest string) error {
	key, value, known := strings.Cut(addon.PodLabel, "=")
	if !known {
		return nil
	}
	workloads, err := i.API.Workloads(ctx, addon.Namespace)
	for path, workload := range workloads {
		if err == nil && workload.Spec.Template.Metadata.Labels[key] == value {
			err = i.API.Roll(ctx, path, digest)
		}
	}
	return err
}

// unsettle drops a record's digest before a change. Should that fail halfway, going back is then a change too.
func (i Installer) unsettle(ctx context.Context, name string, r record) error {
	if r.Data.Digest == "" {
		return nil
	}
	r.Data.Digest = ""
	return i.save(ctx, name, r, true)
}

func (i Installer) remove(ctx context.Context, name string) error {
	old, err := i.load(ctx, name)
	if err != nil || old.handedOver() {
		return err
	}
	if err := i.unsettle(ctx, name, old); err != nil {
		return err
	}
	if err := i.prune(ctx, old, record{}); err != nil {
		return err
	}
	if old.Data.Release != "" {
		if err := i.uninstallChart(ctx, name, old.Data.Release); err != nil {
			return err
		}
	}
	return i.API.Delete(ctx, recordPath(name))
}

// prune deletes the objects that only the old record lists, the last first.
func (i Installer) prune(ctx context.Context, old, next record) error {
	stays := map[string]bool{}
	keep := func(r record) {
		for path := range strings.FieldsSeq(r.Data.Objects) {
			stays[apiVersion.ReplaceAllString(path, "$1")] = true
		}
	}
	keep(next)
	// An object may have moved to another add-on, or be part of two.
	err := kube.Each(ctx, i.API, recordsPath, func(r record) {
		if strings.HasPrefix(r.Metadata.Name, recordPrefix) && r.Metadata.Name != old.Metadata.Name {
			keep(r)
		}
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(strings.Fields(old.Data.Objects)) {
		if stays[apiVersion.ReplaceAllString(path, "$1")] || holdsData.MatchString(path) {
			continue
		}
		if err := i.API.Delete(ctx, path+"?propagationPolicy=Background"); err != nil {
			return err
		}
	}
	return nil
}

// WhenChanged does work for an add-on that is not imgctl's to install, unless it was last done for the same digest.
func (i Installer) WhenChanged(ctx context.Context, addon, digest string, work func() error) error {
	r, err := i.load(ctx, addon)
	if err != nil || r.handedOver() || r.Data.Digest == digest {
		return err
	}
	if err := i.unsettle(ctx, addon, r); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	r.Data.Digest = digest
	return i.save(ctx, addon, r, true)
}
