//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"
)

// podRuntime runs static pods' commands as plain processes. As under containerd, they outlive the kubelet.
type podRuntime struct {
	wanted []string

	mu   sync.Mutex
	pods map[string]staticPod
}

type staticPod struct {
	*task
	manifest []byte
}

func newRuntime(wanted []string) *podRuntime {
	return &podRuntime{wanted: wanted, pods: map[string]staticPod{}}
}

// follow makes the pods match the manifests in dir.
func (r *podRuntime) follow(dir, node string, log io.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range r.wanted {
		manifest, err := os.ReadFile(filepath.Join(dir, name+".yaml"))
		if pod, ok := r.pods[name]; ok && bytes.Equal(pod.manifest, manifest) {
			continue
		}
		r.stop(name)
		if err == nil {
			err = r.start(name, node, manifest)
			fmt.Fprintln(log, "started", name, "with the error", err)
		}
	}
}

func (r *podRuntime) start(name, node string, manifest []byte) error {
	var pod struct {
		Spec struct{ Containers []struct{ Command []string } }
	}
	if err := yaml.Unmarshal(manifest, &pod); err != nil {
		return err
	}
	if len(pod.Spec.Containers) != 1 {
		return fmt.Errorf("%s does not have one container", name)
	}
	log, err := openLog(fmt.Sprintf("/var/log/pods/kube-system_%s-%s_0/%[1]s/0.log", name, node))
	if err != nil {
		return err
	}
	r.pods[name] = staticPod{manifest: manifest, task: keepRunning(log, process(log, pod.Spec.Containers[0].Command...))}
	return nil
}

func (r *podRuntime) stop(name string) {
	if pod, ok := r.pods[name]; ok {
		pod.stop()
		delete(r.pods, name)
	}
}

// crictl lists and stops the pods, whose IDs are their names.
func (r *podRuntime) crictl(args []string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := slices.Sorted(maps.Keys(r.pods))
	node, err := os.Hostname()
	if err != nil {
		return "", err
	}
	switch {
	case slices.Contains(args, "pods"), slices.Contains(args, "ps"):
		for _, arg := range args {
			key, value, isLabel := strings.Cut(arg, "=")
			names = slices.DeleteFunc(names, func(name string) bool {
				labels := map[string]string{"io.kubernetes.pod.namespace": "kube-system", "tier": "control-plane", "io.kubernetes.pod.name": name + "-" + node}
				return isLabel && !strings.HasPrefix(key, "-") && labels[key] != value
			})
		}
		return strings.Join(names, "\n"), nil
	case slices.Contains(args, "stopp"), slices.Contains(args, "stop"):
		for _, name := range names {
			if slices.Contains(args, name) {
				r.stop(name)
			}
		}
		return "", nil
	}
	return "", fmt.Errorf("there is no stand-in for crictl %s", strings.Join(args, " "))
}
