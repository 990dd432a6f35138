package programs

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const pkiDir = "/etc/kubernetes/pki/"

// Flags that are named so take the path of a file to read.
var fileFlag = regexp.MustCompile(`(^|-)(file|filepath-[a-z]+|manifest|config|cafile|certfile|keyfile|certificate|certificate-authority)$`)

// FilesOf returns the files that a static pod reads because of a flag.
func FilesOf(flag string, values []string) (files []string) {
	for _, value := range values {
		switch {
		case value == "":
		case flag == "tls-sni-cert-key":
			pair, _, _ := strings.Cut(value, ":")
			for file := range strings.SplitSeq(pair, ",") {
				files = append(files, path.Clean(strings.TrimSpace(file)))
			}
		case flag != "runtime-config" && fileFlag.MatchString(flag):
			files = append(files, path.Clean(value))
		}
	}
	return files
}

// inPod knows the folders that kubeadm mounts.
func (c Checker) inPod(file string) bool {
	var folders []string
	switch c.Name {
	case APIServer, ControllerManager:
		folders = []string{
			pkiDir, "/etc/ssl/certs/", "/etc/ca-certificates/", "/etc/pki/ca-trust/", "/etc/pki/tls/certs/",
			"/usr/share/ca-certificates/", "/usr/local/share/ca-certificates/",
		}
	case Etcd:
		folders = []string{pkiDir + "etcd/"}
	}
	return slices.Contains(c.Mounted, file) || slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(file, folder) })
}

var kubeadmPKI = regexp.MustCompile(`^` + pkiDir + `(sa\.(key|pub)|` +
	`(ca|apiserver(-etcd-client|-kubelet-client)?|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))\.(crt|key))$`)

// KubeadmWrites reports whether file is one of a control plane's certificates and keys.
func KubeadmWrites(file string) bool { return kubeadmPKI.MatchString(file) }
