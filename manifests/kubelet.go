package manifests

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// kubeletPatchPath holds the node's whole KubeletConfiguration. The one in kubeadm's config is
// uploaded for every node that joins, so that must hold nothing of this node or its pool.
var kubeletPatchPath = path.Join(PatchesDir, "kubeletconfiguration"+patchSuffix+"+merge.yaml")

// sharedKubeletConfig returns what all kubelets of a cluster start from.
func sharedKubeletConfig(n Node) (fields, error) {
	var base fields
	if err := yaml.UnmarshalStrict(n.KubeletBase, &base); err != nil {
		return nil, fmt.Errorf("%s: %w", imagemeta.KubeletBasePath, err)
	}
	return mergeFields(base, struct {
		typeMeta
		ClusterDomain   string   `json:"clusterDomain"`
		TLSCipherSuites []string `json:"tlsCipherSuites"`
	}{typeMeta{"kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"}, n.Config.Network.DNSDomain, cipherSuites})
}

func kubeletFiles(n Node) ([]File, error) {
	user := n.Config.Components.Kubelet
	shared, err := sharedKubeletConfig(n)
	if err != nil {
		return nil, err
	}
	enforced, err := enforcementOf(user)
	if err != nil {
		return nil, err
	}
	// The kubelet exits if these two defaults contradict the user's settings.
	if serial, _ := user.Switch("serialize-image-pulls", "serializeImagePulls"); serial {
		shared["maxParallelImagePulls"] = json.RawMessage("1")
	}
	if user.SelfSignedBy() != "" || NodeAsksForServingCertificate(n.Config) {
		shared["serverTLSBootstrap"] = json.RawMessage("false")
	}
	var cloud struct {
		ProviderID string `json:"providerID,omitempty"`
	}
	if n.Config.CloudProvider == nodeconfig.CloudExternal {
		cloud.ProviderID = n.ProviderID
	}
	config, err := mergeFields(shared, reserve(n.Capacity, enforced), cloud, user.Config, struct {
		FeatureGates map[string]bool `json:"featureGates,omitempty"`
	}{user.FeatureGates})
	if err != nil {
		return nil, err
	}
	files, err := yamlFile(kubeletPatchPath, config)
	return append(files, enforced.units()...), err
}

// NodeAsksForServingCertificate reports whether firstbootd asks in the kubelet's place. The kubelet would
// also ask for the names and addresses that a cloud's controller adds, which no node can prove to be its own.
func NodeAsksForServingCertificate(config nodeconfig.Config) bool {
	user := config.Components.Kubelet
	_, chosen := user.Switch("rotate-server-certificates", "serverTLSBootstrap")
	reloads, set := user.FeatureGates["ReloadKubeletServerCertificateFile"]
	return config.CloudProvider == nodeconfig.CloudExternal && user.SelfSignedBy() == "" && !chosen && (reloads || !set)
}

// kubeletArgs returns the flags that kubeadm writes to the kubelet's environment file.
func kubeletArgs(n Node) ([]arg, error) {
	merged := flags{"node-ip": {commaList(n.Addresses)}}
	if n.Config.CloudProvider == nodeconfig.CloudExternal {
		merged["cloud-provider"] = []string{"external"}
	}
	maps.Copy(merged, n.Config.Components.Kubelet.Args)

	labels := map[string]string{}
	maps.Copy(labels, ciliumLabels(n))
	maps.Copy(labels, n.Config.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !kubeletMaySet(key) })
	if len(labels) > 0 {
		merged["node-labels"] = []string{pairList(labels)}
	}

	args := merged.args(escapeForWordSplit)
	for _, a := range args {
		// kubeadm spells these with Go's escapes, which systemd does not read.
		if strings.ContainsFunc(a.Value, func(r rune) bool { return !strconv.IsPrint(r) }) {
			return nil, invalid.Errorf("components.kubelet.args.%s holds a line break or another unprintable character, which cannot reach the kubelet as a flag; "+
				"remove it, or use components.kubelet.config", a.Name)
		}
	}
	return args, nil
}

// escapeForWordSplit guards a value against systemd, which splits $KUBELET_KUBEADM_ARGS at spaces
// and takes quotes and backslashes out. It expands nothing in the result.
var escapeForWordSplit = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`, ` `, `\ `).Replace
