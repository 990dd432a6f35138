package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"

	"github.com/imgctl/imgctl/manifests"
)

const staticPodsDir = "/etc/kubernetes/manifests/"

// kubeadmPhases lists the phases that only write files, and where on a node those go.
var kubeadmPhases = []struct{ command, writes []string }{
	{[]string{"etcd", "local"}, []string{staticPodsDir + "etcd.yaml"}},
	{[]string{"control-plane", "all"}, []string{
		staticPodsDir + "kube-apiserver.yaml", staticPodsDir + "kube-controller-manager.yaml", staticPodsDir + "kube-scheduler.yaml",
	}},
	{[]string{"kubelet-start"}, []string{"/var/lib/kubelet/config.yaml"}},
}

// StaticPods returns what kubeadm makes of a control plane's files: its static pods and the
// kubelet's final config. program is the multi-call Kubernetes binary. A dry run needs no root, and
// writes only to a temporary folder.
func StaticPods(ctx context.Context, program string, node Result) (files []manifests.File, err error) {
	config, ok := node.Find(manifests.KubeadmConfigPath)
	if !ok {
		return nil, errors.New("only a control plane has static pods")
	}
	dir, err := os.MkdirTemp("", "imgctl-render-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := Write(dir, node.Files); err != nil {
		return nil, err
	}
	// A relative path keeps the temporary folder's name out of everything.
	config = bytes.Replace(config, []byte("\n  directory: "+manifests.PatchesDir+"\n"), []byte("\n  directory: "+strconv.Quote("."+manifests.PatchesDir)+"\n"), 1)
	if err := os.WriteFile(filepath.Join(dir, "kubeadm.yaml"), config, 0o600); err != nil {
		return nil, err
	}

	for _, phase := range kubeadmPhases {
		cmd := exec.CommandContext(ctx, program)
		cmd.Args = append(append([]string{"kubeadm", "init", "phase"}, phase.command...), "--dry-run", "--config", "kubeadm.yaml")
		// kubeadm would copy this shell's proxy into the pods, and ask this machine's systemctl.
		cmd.Dir, cmd.Env = dir, []string{"KUBEADM_INIT_DRYRUN_DIR=" + dir}
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("kubeadm init phase %s: %w\n%s", phase.command[0], err, bytes.TrimSpace(stderr.Bytes()))
		}
		for _, name := range phase.writes {
			written := filepath.Join(dir, path.Base(name))
			info, statErr := os.Stat(written)
			data, readErr := os.ReadFile(written)
			if err := errors.Join(statErr, readErr); err != nil {
				return nil, err
			}
			files = append(files, manifests.File{Path: name, Mode: info.Mode(), Data: data})
		}
	}
	return files, nil
}
