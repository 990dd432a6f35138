package steps

import (
	"context"
	"net/url"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/manifests"
)

// network has the founder install the pod network, once. After that the release is the cluster's to change.
func (n *Node) network(ctx context.Context) error {
	release := manifests.Network(n.Config)
	return n.once(release.Name, func() error {
		if !n.isFounder() {
			return nil
		}
		// Helm records a release in one Secret for each revision.
		records := "/api/v1/namespaces/" + release.Namespace + "/secrets?labelSelector=" + url.QueryEscape("owner=helm,name="+release.Name)
		revisions, err := kube.Get[kube.List[kube.Object]](ctx, n.api(), records)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(revisions.Items, func(o kube.Object) bool { return o.Metadata.Labels["status"] == "deployed" }) {
			return nil
		}
		n.Progress.Detail("helm install")
		// Helm will not touch a release that is pending. Without the record, it adopts the objects
		// that the earlier attempt made, since they carry the release's name.
		if len(revisions.Items) > 0 {
			if err := n.api().Delete(ctx, records); err != nil {
				return err
			}
		}
		_, err = n.System.Run(ctx, "helm", "install", release.Name, imagemeta.ChartsDir+"/"+release.Name,
			"--namespace", release.Namespace, "--create-namespace", "--kubeconfig", adminConfig, "--values", release.ValuesPath,
			// The API server validates too, and its schema is megabytes to fetch and parse.
			"--disable-openapi-validation")
		return err
	})
}
