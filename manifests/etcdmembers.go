package manifests

import (
	"fmt"
	"path"
)

var etcdMembersPath = path.Join(PatchesDir, "etcd_members+json.yaml")

// etcdMemberFiles returns a patch, as kubeadm's config would be uploaded. The founder's is empty
// rather than missing, so that it replaces any earlier one.
func etcdMemberFiles(n Node) ([]File, error) {
	steps := []jsonPatchStep[string]{}
	if len(n.EtcdMembers) > 0 {
		if n.EtcdMembers[n.Name] == "" {
			return nil, fmt.Errorf("etcd's members do not include this node, %s, so its etcd would not start", n.Name)
		}
		// kubeadm has given --initial-cluster already, and etcd takes the last.
		for _, flag := range []string{"--initial-cluster=" + pairList(n.EtcdMembers), "--initial-cluster-state=existing"} {
			steps = append(steps, jsonPatchStep[string]{Op: "add", Path: "/spec/containers/0/command/-", Value: escapeForPod(flag)})
		}
	}
	return yamlFile(etcdMembersPath, steps)
}
