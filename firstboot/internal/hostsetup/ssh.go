package hostsetup

import (
	"os"
	"path"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/manifests"
)

const (
	// sshPermitPath is the condition of ssh.service.
	sshPermitPath = "/run/imgctl/ssh-wanted"
	maxKeysSize   = 1 << 20
)

// permitSSH lets sshd start if a user other than root has a key where sshd_config looks.
func permitSSH(root host.Root) error {
	passwd, err := root.ReadFile("/etc/passwd")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(passwd)) {
		fields := strings.Split(line, ":")
		if len(fields) < 7 || fields[2] == "0" {
			continue
		}
		name, home := fields[0], fields[5]
		if holdsKey(root, path.Join(manifests.SSHKeysDir, name)) || holdsKey(root, path.Join(home, ".ssh/authorized_keys")) {
			return update(root, manifests.File{Path: sshPermitPath, Mode: 0o644})
		}
	}
	return root.Remove(sshPermitPath)
}

func holdsKey(root host.Root, file string) bool {
	// The file is its user's, who must not be able to hold up the boot with a pipe or a device.
	if info, err := os.Stat(root.Path(file)); err != nil || !info.Mode().IsRegular() || info.Size() > maxKeysSize {
		return false
	}
	data, _ := root.ReadFile(file) // One that cannot be read holds no key.
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return true
		}
	}
	return false
}
