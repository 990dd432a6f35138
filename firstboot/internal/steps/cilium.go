package steps

import (
	"context"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/manifests"
)

// ciliumRelease is where Helm records the release, one Secret for each revision.
const ciliumRelease = "/api/v1/namespaces/kube-system/secrets?labelSelector=owner%3Dhelm%2Cname%3Dcilium"

// cilium installs the pod network, once. After that the release is the cluster's to change.
func (n *Node) cilium(ctx context.Context) error {
	return n.once("cilium", func() error {
		revisions, err := kube.Get[kube.List[kube.Object]](ctx, n.api, ciliumRelease)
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
			if err := n.api.Delete(ctx, ciliumRelease); err != nil {
				return err
			}
		}
		_, err = n.System.Run(ctx, "helm", "install", "cilium", imagemeta.ChartsDir+"/cilium",
			"--namespace", "kube-system", "--kubeconfig", adminConfig, "--values", manifests.CiliumValuesPath,
			// The API server validates too, and its schema is megabytes to fetch and parse.
			"--disable-openapi-validation")
		return err
	})
}
