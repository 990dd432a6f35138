package manifests

import (
	"path"
	"strings"
)

const auditLogDir = "/var/log/kubernetes/audit"

type auditPolicy struct {
	typeMeta
	OmitStages        []string    `json:"omitStages"`
	OmitManagedFields bool        `json:"omitManagedFields"`
	Rules             []auditRule `json:"rules"`
}

type auditRule struct {
	Level           string           `json:"level"`
	Users           []string         `json:"users,omitempty"`
	UserGroups      []string         `json:"userGroups,omitempty"`
	Verbs           []string         `json:"verbs,omitempty"`
	Resources       []groupResources `json:"resources,omitempty"`
	NonResourceURLs []string         `json:"nonResourceURLs,omitempty"`
}

type groupResources struct {
	Group     string   `json:"group"`
	Resources []string `json:"resources,omitempty"`
}

// auditFiles returns a policy under which an idle cluster logs next to nothing, and no Secret's
// content is ever logged. The first rule that matches counts.
func auditFiles(n Node) ([]File, error) {
	if apiServerFlags(n.Config).value("audit-policy-file") != auditPolicyPath {
		return nil, nil
	}
	var (
		reads       = []string{"get", "list", "watch"}
		controllers = []string{"system:kube-controller-manager", "system:kube-scheduler"}
		agents      = []string{"system:nodes", "system:serviceaccounts:kube-system"}
		routine     = []groupResources{
			{"", []string{"events", "nodes/status", "pods/status"}},
			{"events.k8s.io", nil},
			{"coordination.k8s.io", nil},
			{"authentication.k8s.io", []string{"tokenreviews"}},
			{"authorization.k8s.io", []string{"subjectaccessreviews"}},
		}
	)
	return yamlFile(auditPolicyPath, auditPolicy{
		typeMeta:          typeMeta{"audit.k8s.io/v1", "Policy"},
		OmitStages:        []string{"RequestReceived"},
		OmitManagedFields: true,
		Rules: []auditRule{
			{Level: "None", Users: []string{"system:apiserver"}},
			{Level: "None", Verbs: []string{"get"}, NonResourceURLs: []string{"/healthz*", "/livez*", "/readyz*", "/version", "/metrics", "/api*", "/openapi*"}},
			{Level: "Metadata", Resources: []groupResources{{"", []string{"secrets", "serviceaccounts/token", "pods/exec", "pods/attach", "pods/portforward", "pods/proxy", "services/proxy", "nodes/proxy"}}}},
			{Level: "None", Users: controllers, Verbs: reads},
			{Level: "None", UserGroups: agents, Verbs: reads},
			{Level: "None", Users: controllers, Resources: routine},
			{Level: "None", UserGroups: agents, Resources: routine},
			{Level: "Request", Verbs: []string{"create", "update", "patch"}, Resources: []groupResources{{"rbac.authorization.k8s.io", nil}}},
			{Level: "Metadata"},
		},
	})
}

// auditLogMount keeps the log on the node. Only /var is sure to be writable there, so a log
// in another folder of the pod lands in the usual one. / and /dev cannot be mounted over.
func auditLogMount(logPath string) []hostMount {
	dir := path.Dir(logPath)
	if !path.IsAbs(dir) || dir == "/" || dir == "/dev" {
		return nil
	}
	mount := hostMount{Name: "audit-log", HostPath: auditLogDir, MountPath: dir, PathType: "DirectoryOrCreate"}
	if strings.HasPrefix(dir, "/var/") {
		mount.HostPath = dir
	}
	return []hostMount{mount}
}
