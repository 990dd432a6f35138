package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/kubeobjects"
	"github.com/imgctl/imgctl/manifests"
)

func (i Installer) objects(ctx context.Context, addon manifests.Addon) (all []kubeobjects.Object, err error) {
	add := func(source string, data []byte, err error) error {
		if err != nil {
			return err
		}
		objects, err := kubeobjects.Parse(data)
		if all = append(all, objects...); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		return nil
	}
	if addon.Kustomization != "" {
		i.Detail("kustomize")
		// Upstream's manifest lies in the image, outside the folder.
		data, err := i.Run(ctx, "kubectl", "kustomize", "--load-restrictor=LoadRestrictionsNone", addon.Kustomization)
		if err := add(addon.Kustomization, data, err); err != nil {
			return nil, err
		}
	}
	for _, file := range addon.Manifests {
		data, err := i.Root.ReadFile(file)
		if err := add(file, data, err); err != nil {
			return nil, err
		}
	}
	kubeobjects.Sort(all)
	return all, nil
}

// applyAll goes on past an object that fails, and tries it again: a later one may bring its CRD,
// or start its webhook.
func (i Installer) applyAll(ctx context.Context, pending []kubeobjects.Object) (paths []string, err error) {
	if len(pending) == 0 {
		return nil, nil
	}
	i.Detail(fmt.Sprintf("applying %d objects", len(pending)))
	err = i.Await(ctx, func() (waitingFor string) {
		served, left := discovery{}, pending[:0]
		for _, object := range pending {
			if applied, err := i.apply(ctx, served, object); err == nil {
				paths = append(paths, applied)
			} else {
				waitingFor, left = cmp.Or(waitingFor, fmt.Sprintf("%s to be accepted: %v", object, err)), append(left, object)
			}
		}
		if pending = left; len(left) > 1 {
			waitingFor += fmt.Sprintf(" (and %d more)", len(left)-1)
		}
		return waitingFor
	})
	return paths, err
}

type resource struct {
	Name, Kind string
	Namespaced bool
}

// discovery holds the resources of each apiVersion that has been asked for.
type discovery map[string][]resource

// apply returns the object's path.
func (i Installer) apply(ctx context.Context, served discovery, object kubeobjects.Object) (string, error) {
	base := "/apis/" + object.APIVersion
	if !strings.Contains(object.APIVersion, "/") {
		base = "/api/" + object.APIVersion
	}
	if _, asked := served[base]; !asked {
		list, err := kube.Get[struct{ Resources []resource }](ctx, i.API, base)
		if err != nil && !errors.Is(err, kube.ErrNotFound) {
			return "", err
		}
		served[base] = list.Resources
	}
	for _, r := range served[base] {
		if r.Kind != object.Kind || strings.Contains(r.Name, "/") {
			continue
		}
		if r.Namespaced {
			base += "/namespaces/" + url.PathEscape(cmp.Or(object.Metadata.Namespace, "default"))
		}
		target := path.Join(base, r.Name) + "/" + url.PathEscape(object.Metadata.Name)
		return target, explain(object, i.API.Apply(ctx, target, object.JSON))
	}
	return "", fmt.Errorf("the cluster has no CRD or API for that kind in %s yet", object.APIVersion)
}

func explain(object kubeobjects.Object, err error) error {
	switch {
	case errors.Is(err, kube.ErrNotFound):
		return errors.New("its namespace does not exist yet")
	case err != nil && object.Kind == "Secret":
		return errors.New("the reason could quote the Secret, so see it with `kubectl apply --server-side --dry-run=server`")
	}
	return err
}
