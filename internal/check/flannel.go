package check

import (
	"context"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
)

// policyEngines matches the containers and images of those that are run beside Flannel.
var policyEngines = regexp.MustCompile(`network-?polic|calico|kube-router|cilium|antrea`)

// hasBareFlannel reports whether Flannel runs with nothing to enforce network policy.
func (r *run) hasBareFlannel(ctx context.Context) (bare bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout/probeShare)
	defer cancel()
	var sets appsv1.DaemonSetList
	err = r.eventually(ctx, func() (err error) {
		sets, err = get[appsv1.DaemonSetList](ctx, r.api, "/apis/apps/v1/daemonsets")
		return err
	})
	for _, set := range sets.Items {
		for _, container := range set.Spec.Template.Spec.Containers {
			if policyEngines.MatchString(container.Name + " " + container.Image) {
				return false, err
			}
			bare = bare || container.Name == "kube-flannel"
		}
	}
	return bare, err
}
