package provision

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// linksIntoVar are the links in the read-only root that lead to the state partition.
var linksIntoVar = map[string]string{
	"/home": "/var/home", "/mnt": "/var/mnt", "/opt": "/var/opt", "/root": "/var/roothome", "/srv": "/var/srv",
	"/usr/local": "/var/usrlocal", "/usr/libexec/kubernetes": "/var/lib/kubelet/libexec",
}

var volatile = []string{"/run", "/tmp", "/dev", "/proc", "/sys", "/var/run", "/var/lock"}

// ownPaths are what imgctl and kubeadm write, each with all below it.
var ownPaths = slices.Concat(
	[]string{
		"/etc/imgctl", "/var/lib/imgctl", "/etc/machine-id", "/etc/ssl/certs/ca-certificates.crt", "/etc/systemd/timesyncd.conf.d/imgctl.conf",
	},
	in("/etc/systemd/system", "kube.slice kubelet.service.d/imgctl-slice.conf containerd.service.d/imgctl-slice.conf"),
	in("/var/lib/etcd", "member unformed"),
	in("/var/lib/kubelet", "config.yaml instance-config.yaml kubeadm-flags.env pki"),
	in("/etc/kubernetes", "admin.conf super-admin.conf kubelet.conf bootstrap-kubelet.conf controller-manager.conf scheduler.conf"),
	in("/etc/kubernetes/manifests", "kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml etcd.yaml"),
	in("/etc/kubernetes/pki", "etcd sa.key sa.pub ca.crt ca.key front-proxy-ca.crt front-proxy-ca.key front-proxy-client.crt "+
		"front-proxy-client.key apiserver.crt apiserver.key apiserver-etcd-client.crt apiserver-etcd-client.key "+
		"apiserver-kubelet-client.crt apiserver-kubelet-client.key"),
)

func in(folder, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, folder+"/"+name)
	}
	return paths
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

// Physical follows the links into /var.
func Physical(name string) string {
	for link, target := range linksIntoVar {
		if within(name, link) {
			return target + name[len(link):]
		}
	}
	return name
}

// CheckPath says why nothing of the user's can be written at name, if that is so. A folder that is
// only made, and replaces nothing, may hold what imgctl writes. alsoOwn adds to those paths.
func CheckPath(name string, onlyFolder bool, alsoOwn []string) error {
	if !path.IsAbs(name) || path.Clean(name) != name || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("is not a clean, absolute path; write one such as /etc/example/file")
	}
	target := Physical(name)
	switch {
	case linksIntoVar[name] != "":
		return fmt.Errorf("is a link in the read-only root; use %s", target)
	case slices.ContainsFunc(volatile, func(folder string) bool { return within(name, folder) }):
		return errors.New("is mounted afresh at every boot, so it would be gone; use /etc or /var, or a rule in /etc/tmpfiles.d")
	case !within(target, "/etc") && !within(target, "/var"):
		return errors.New("is in the read-only root; use /etc, /var, /opt or /usr/local, or bake it with the profile's files")
	}
	for _, own := range slices.Concat(ownPaths, alsoOwn) {
		if own = Physical(own); within(target, own) {
			return errors.New("is written by imgctl; change it through the cluster file, or choose another path")
		}
		if within(own, target) && !onlyFolder {
			return fmt.Errorf("would replace the folder that holds imgctl's %s; choose another path", own)
		}
	}
	return nil
}
