package addons

import (
	"context"
	"net/url"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

func (i Installer) installChart(ctx context.Context, addon manifests.Addon, upgrade bool) error {
	// Helm records a release in one Secret for each revision.
	records := "/api/v1/namespaces/" + addon.Namespace + "/secrets?labelSelector=" + url.QueryEscape("owner=helm,name="+addon.Name)
	var statuses []string
	err := kube.EachMetadata(ctx, i.API, records, func(m kube.Metadata) { statuses = append(statuses, m.Labels["status"]) })
	if err != nil {
		return err
	}
	verb := "install"
	if slices.Contains(statuses, "deployed") {
		if !upgrade {
			return nil
		}
		verb, records = "upgrade", records+url.QueryEscape(",status in (pending-upgrade,pending-rollback)")
	}
	i.Detail("helm " + verb)
	// Helm will not touch a release that is pending. Without the record, it adopts the objects
	// that the earlier attempt made, since they carry the release's name.
	if len(statuses) > 0 {
		if err := i.API.Delete(ctx, records); err != nil {
			return err
		}
	}
	args := []string{verb, addon.Name, addon.Chart, "--namespace", addon.Namespace, "--create-namespace", "--kubeconfig", i.Kubeconfig}
	if verb == "upgrade" {
		// The cluster file wins over an edit by hand, and over the values that it no longer has.
		args = append(args, "--server-side=true", "--force-conflicts", "--reset-values")
	}
	if addon.BaseValues != "" {
		args = append(args, "--values", addon.BaseValues)
	}
	// The API server validates too, and its schema is megabytes to fetch and parse.
	_, err = i.Run(ctx, "helm", append(args, "--values", addon.ValuesPath, "--disable-openapi-validation")...)
	return err
}

func (i Installer) uninstallChart(ctx context.Context, name, namespace string) error {
	i.Detail("helm uninstall")
	_, err := i.Run(ctx, "helm", "uninstall", name, "--namespace", namespace, "--ignore-not-found", "--kubeconfig", i.Kubeconfig)
	return err
}
