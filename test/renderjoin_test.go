//go:build e2e

package test

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func dryRunFile(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return data
}

func TestRenderedControlPlaneDialsItselfAndIsValidForEachName(t *testing.T) {
	kubeadm := pinnedKubeadm(t)
	for name, want := range map[string]struct{ api, names string }{
		"endpoint":   {"api.example.com:443", "api.example.com cp.example.com"},
		"direct":     {"cp.example.com:6443", "cp.example.com"},
		"dual stack": {manifests.BalancerAddress, "127.0.0.1 2001:db8::21"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := renderNode(t, renderCases[name].settings, renderCases[name].args).unpack(t)
			// One run, since a dry run's phases do not find each other's CA.
			kubeadm(t, dir, "init", "--dry-run", "--config", "."+manifests.KubeadmConfigPath, "--skip-phases",
				"preflight,etcd,control-plane,kubelet-start,wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command")
			for file, server := range map[string]string{"kubelet.conf": "192.0.2.21:6443", "admin.conf": want.api} {
				if config, err := clientcmd.RESTConfigFromKubeConfig(dryRunFile(t, dir, file)); err != nil || config.Host != "https://"+server {
					t.Errorf("%s does not lead to %s: %v", file, server, err)
				}
			}
			block, _ := pem.Decode(dryRunFile(t, dir, "apiserver.crt"))
			certificate, err := x509.ParseCertificate(block.Bytes)
			must(t, err)
			for host := range strings.FieldsSeq(want.names + " 192.0.2.21") {
				must(t, certificate.VerifyHostname(host))
			}
		})
	}
}

func TestRenderedEtcdStartsAmongItsMembers(t *testing.T) {
	files := renderNode(t, "", renderControlPlane+"192.0.2.21")
	config, err := nodeconfig.Parse(files[nodeconfig.Path])
	must(t, err)
	image := imagemeta.Image{Containers: map[string]imagemeta.Container{}}
	for name := range strings.FieldsSeq("kube-apiserver kube-controller-manager kube-scheduler etcd coredns cilium cilium-operator") {
		image.Containers[name] = imagemeta.Container{Tag: "v1"}
	}
	joined, err := manifests.Files(manifests.Node{
		Config: config, Image: image, Name: "cp1", Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.21")}, EncryptionKey: make([]byte, manifests.EncryptionKeySize),
		EtcdMembers: map[string]string{"cp1": "https://192.0.2.21:2380", "cp2": "https://192.0.2.22:2380"},
	})
	must(t, err)
	for _, file := range joined {
		if strings.HasPrefix(file.Path, manifests.PatchesDir+"/etcd") {
			files[file.Path] = file.Data
		}
	}
	_, founding := files.pod(t, "etcd")
	dir := files.unpack(t)
	pinnedKubeadm(t)(t, dir, "init", "phase", "etcd", "local", "--dry-run", "--config", "."+manifests.KubeadmConfigPath)
	_, joining := rendering{"/etc/kubernetes/manifests/etcd.yaml": dryRunFile(t, dir, "etcd.yaml")}.pod(t, "etcd")
	want := append(founding.Command, "--initial-cluster=cp1=https://192.0.2.21:2380,cp2=https://192.0.2.22:2380", "--initial-cluster-state=existing")
	if !slices.Equal(joining.Command, want) {
		t.Errorf("got  %q\nwant %q", joining.Command, want)
	}
}

func TestRenderedWorkerGetsItsPoolsKubelet(t *testing.T) {
	api := http.NewServeMux()
	server := httptest.NewTLSServer(api)
	defer server.Close()
	settings := renderNodes + fmt.Sprintf("controlPlane: {endpoint: '%s', nodeAccess: endpoint}\n", server.Listener.Addr())
	files := renderNode(t, settings, renderCases["pool"].args)
	config, err := nodeconfig.Parse(files[nodeconfig.Path])
	must(t, err)

	// The server's own pair also stands in for the CA and the kubelet's credential.
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	files[manifests.DiscoveryPath], err = manifests.KubeletKubeconfig(config, cert, cert, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	must(t, err)
	objects, err := manifests.ClusterInfo(config, cert)
	must(t, err)
	uploaded := bytes.Split(renderNode(t, settings, "--node cp1")[manifests.UploadConfigPath], []byte("\n---\n"))
	for name, data := range map[string]map[string]string{
		"kubeadm-config": {"ClusterConfiguration": string(uploaded[1])}, "kubelet-config": {"kubelet": string(uploaded[2])},
	} {
		content := corev1.ConfigMap{Data: data}
		content.APIVersion, content.Kind = "v1", "ConfigMap"
		object, err := json.Marshal(content)
		must(t, err)
		objects = append(objects, manifests.Object{Path: "/api/v1/namespaces/kube-system/configmaps/" + name, JSON: object})
	}
	for _, object := range objects {
		api.HandleFunc(object.Path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(object.JSON)
		})
	}

	dir := files.unpack(t)
	pinnedKubeadm(t)(t, dir, "join", "phase", "kubelet-start", "--dry-run", "--config", "."+manifests.JoinConfigPath)
	wantText(t, string(dryRunFile(t, dir, "config.yaml")), "maxPods: 30", "cgroupDriver: systemd", "cpu: 80m")
	wantText(t, string(dryRunFile(t, dir, "kubeadm-flags.env")),
		"--node-ip=192.0.2.31", "--node-labels=config.cilium.io/mtu=1500,example.com/tier=storage", "--register-with-taints=example.com/storage=true:NoSchedule", "--cloud-provider=external")
	wantText(t, string(dryRunFile(t, dir, "bootstrap-kubelet.conf")), "server: "+server.URL)
}
