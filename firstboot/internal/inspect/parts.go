package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/balancer"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const bundleLines = 5000

// bundledFiles is an allow-list. Their folders also hold keys and the user's own files.
var bundledFiles = []string{
	state.Path, imagemeta.ImagePath, nodeconfig.Path, balancer.ServersPath,
	manifests.KubeadmConfigPath, manifests.JoinConfigPath, manifests.CiliumValuesPath,
	"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env", "/etc/containerd/config.toml",
	"/etc/kubernetes/manifests/etcd.yaml", "/etc/kubernetes/manifests/kube-apiserver.yaml",
	"/etc/kubernetes/manifests/kube-controller-manager.yaml", "/etc/kubernetes/manifests/kube-scheduler.yaml",
	"/proc/meminfo", "/proc/loadavg",
}

var bundledCommands = []struct {
	name string
	argv []string
}{
	{"links", []string{"ip", "-details", "-statistics", "address"}},
	{"routes", []string{"ip", "route", "show", "table", "all"}},
	{"mounts", []string{"findmnt", "--list", "--notruncate"}},
	{"disk-use", []string{"df", "--local", "--human-readable"}},
	{"units", []string{"systemctl", "list-units", "--no-pager", "--type=service,mount"}},
	{"containers", []string{"crictl", "ps", "--all"}},
}

// part is one file of a bundle.
type part struct {
	name  string
	write func(context.Context, io.Writer) error
}

// parts has the most telling first, as the last may find no time or room left.
func (i Inspector) parts(ctx context.Context) []part {
	status := i.Status(ctx)
	parts := []part{{"status.json", func(_ context.Context, w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(status)
	}}}
	for _, file := range bundledFiles {
		parts = append(parts, part{"files" + file, func(_ context.Context, w io.Writer) error { return i.copyFile(w, file) }})
	}
	for _, source := range append(slices.Clone(services), kernel) {
		match, _ := i.journalMatch(source) // It knows these.
		parts = append(parts, part{"journal/" + source + ".log", func(ctx context.Context, w io.Writer) error {
			return i.journal(ctx, w, match, bundleLines, false)
		}})
	}
	for _, command := range bundledCommands {
		parts = append(parts, part{"machine/" + command.name + ".txt", func(ctx context.Context, w io.Writer) error {
			return i.run(ctx, w, command.argv[0], command.argv[1:]...)
		}})
	}
	for _, log := range i.podLogs(status.Name) {
		parts = append(parts, part{path.Join("pods", log.path), func(ctx context.Context, w io.Writer) error {
			return i.podLog(ctx, w, status.Name, log, bundleLines, false)
		}})
	}
	return parts
}

func (i Inspector) copyFile(w io.Writer, name string) error {
	info, err := os.Lstat(i.Root.Path(name))
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a plain file, and a link could lead to a key")
	}
	file, err := os.Open(i.Root.Path(name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(w, file)
	return err
}
