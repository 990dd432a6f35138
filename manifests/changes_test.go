package manifests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestRestartsNamesOnlyWhatAChangeTouches(t *testing.T) {
	type settings = nodeconfig.Settings
	base := func() settings {
		s := settings{Config: testNode(t).Config}
		s.Config.Components.Scheduler.Files, s.Secrets.Files = []string{"/etc/a"}, map[string][]byte{"/etc/a": []byte("1")}
		return s
	}
	for want, change := range map[string]func(*settings){
		"":                   func(s *settings) { s.Config.Labels = map[string]string{"a": "b"} },
		"etcd":               func(s *settings) { s.Config.Components.Etcd.Args = flags{"snapshot-count": {"1"}} },
		"kube-scheduler":     func(s *settings) { s.Secrets.Files["/etc/a"] = []byte("2") },
		"containerd.service": func(s *settings) { s.Secrets.HTTPProxy.Password = "new" },
		"a.timer":            func(s *settings) { s.Secrets.Extras = map[string]string{"unit:a.timer": "1", "/etc/motd": "1"} },
		"containerd.service kube-apiserver kube-controller-manager": func(s *settings) { s.Config.TrustedCAs = []string{"ca"} },
	} {
		to := base()
		change(&to)
		units, pods := Restarts(base(), to)
		others := slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return unit == "firstbootd.service" || unit == "kubelet.service" })
		if len(units) != len(others)+2 || strings.Join(append(others, pods...), " ") != want {
			t.Errorf("got %q and %q, want %q", units, pods, want)
		}
		to.Config.Role = nodeconfig.Worker
		if _, pods := Restarts(base(), to); len(pods) > 0 {
			t.Errorf("a worker restarts %q", pods)
		}
	}
}

func TestUnitOf(t *testing.T) {
	for key, want := range map[string]string{
		"unit:a.service":                     "a.service",
		localUnitDir + "a.socket":            "a.socket",
		localUnitDir + "a.service.d/10.conf": "a.service",
		localUnitDir + "a.slice":             "",
		localUnitDir + "service.d/10.conf":   "",
		"/opt/a.service":                     "",
	} {
		if got := UnitOf(key); got != want {
			t.Errorf("%s: got %q", key, got)
		}
	}
}

func TestPodChangesWithTheFilesThatItMounts(t *testing.T) {
	n := testNode(t)
	n.Config.Components.APIServer.Files = []string{"/etc/a"}
	patches := func(content string) (api, etcd string) {
		n.Secrets.Files = map[string][]byte{"/etc/a": []byte(content)}
		files := filesOf(t, n)
		return string(files[PatchesDir+"/kube-apiserver_node.yaml"].Data), string(files[PatchesDir+"/etcd_node.yaml"].Data)
	}
	before, _ := patches("hunter1")
	if api, etcd := patches("hunter2"); api == before || !strings.Contains(api, "imgctl/files") || strings.Contains(api, "hunter") || strings.Contains(etcd, "annotations") {
		t.Errorf("got:\n%s\n%s", api, etcd)
	}
}

func TestWorkerKubeletConfigCarriesTheTaints(t *testing.T) {
	n := testNode(t)
	n.Config.Role, n.Config.Taints = nodeconfig.Worker, []nodeconfig.Taint{{Key: "a", Value: "b", Effect: "NoSchedule"}, {Key: "c", Effect: "NoExecute"}}
	file, err := WorkerKubeletConfig(n)
	if text := string(file.Data); err != nil || file.Path == KubeadmConfigPath || !strings.Contains(text, "a=b:NoSchedule,c:NoExecute") || !strings.Contains(text, "KubeletConfiguration") {
		t.Errorf("got %s, %v:\n%s", file.Path, err, text)
	}
}

func TestHealthURLsFollowTheFlags(t *testing.T) {
	config := testNode(t).Config
	config.Components.ControllerManager.Args = flags{"bind-address": {"0.0.0.0"}}
	config.Components.Scheduler.Args = flags{"bind-address": {"::1"}, "secure-port": {"1234"}}
	if got := fmt.Sprint(HealthURLs(config)); got != "map[kube-controller-manager:https://127.0.0.1:10257/healthz kube-scheduler:https://[::1]:1234/healthz]" {
		t.Errorf("got %s", got)
	}
	if config.Role = nodeconfig.Worker; HealthURLs(config) != nil {
		t.Error("a worker has components")
	}
}
