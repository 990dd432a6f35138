package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

// replicasAnnotation holds the number that a control plane last set.
const replicasAnnotation = annotationPrefix + "replicas"

// scaleDNS has CoreDNS follow the cluster's size, for as long as nobody else has scaled it.
func (c session) scaleDNS(ctx context.Context, nodes int) error {
	want := manifests.CoreDNSReplicas(nodes)
	if want == c.tending.dnsReplicas {
		return nil
	}
	found, err := kube.Get[kube.Scaled](ctx, c.api, kube.CoreDNSPath)
	ours := cmp.Or(found.Metadata.Annotations[replicasAnnotation], strconv.Itoa(manifests.CoreDNSReplicas(1)))
	if has := found.Spec.Replicas; err == nil && has != want && strconv.Itoa(has) == ours {
		found.Metadata = kube.Metadata{ResourceVersion: found.Metadata.ResourceVersion, Annotations: map[string]string{replicasAnnotation: strconv.Itoa(want)}}
		found.Spec.Replicas = want
		err = c.api.Scale(ctx, kube.CoreDNSPath, found)
	}
	switch {
	case errors.Is(err, kube.ErrConflict):
		return nil
	case err != nil && !errors.Is(err, kube.ErrNotFound):
		return fmt.Errorf("scale CoreDNS: %w", err)
	}
	c.tending.dnsReplicas = want
	return nil
}
