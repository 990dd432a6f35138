// Package hostsetup brings a machine's files into line with its config.
package hostsetup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const (
	// writtenPath lists the files that are ours to remove. It lies in /etc, to be cleared with them.
	writtenPath = "/etc/imgctl/host-files.json"
	bundlePath  = "/etc/ssl/certs/ca-certificates.crt"
)

// Apply writes the host's files with what its platform last said, the CA bundle and sshd's permit. A config
// that cannot be used changes none of the first two, and still lets in whoever has a key from Ignition.
func Apply(root host.Root) error {
	return errors.Join(applyConfig(root), permitSSH(root))
}

func applyConfig(root host.Root) error {
	data, err := root.ReadFile(nodeconfig.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return applyPlatformAlone(root) // The daemon says how to supply one.
	}
	if err != nil {
		return err
	}
	config, err := nodeconfig.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", nodeconfig.Path, err)
	}
	// Damaged logins must not cost the machine its addresses.
	secrets, secretsErr := ReadSecrets(root)
	files, err := manifests.HostFiles(config, secrets)
	if err != nil {
		return errors.Join(secretsErr, err)
	}
	files, platformErr := withPlatform(root, config, files)
	return errors.Join(secretsErr, platformErr, replaceFiles(root, files), writeBundle(root, files))
}

// ReadSecrets reads the config's logins, which it need not have.
func ReadSecrets(root host.Root) (secrets nodeconfig.Secrets, err error) {
	data, err := root.ReadFile(nodeconfig.SecretsPath)
	if errors.Is(err, fs.ErrNotExist) {
		return secrets, nil
	}
	if err == nil {
		secrets, err = nodeconfig.ParseSecrets(data)
	}
	if err != nil {
		return nodeconfig.Secrets{}, fmt.Errorf("%s: %w", nodeconfig.SecretsPath, err)
	}
	return secrets, nil
}

// replaceFiles removes, records and then writes, so that a power cut leaves no file unlisted.
func replaceFiles(root host.Root, files []manifests.File) error {
	var before, wanted []string
	if data, err := root.ReadFile(writtenPath); err == nil {
		_ = json.Unmarshal(data, &before) // A damaged list only leaves old files behind.
	}
	for _, file := range files {
		wanted = append(wanted, file.Path)
	}
	var errs []error
	for _, path := range before {
		if slices.Contains(wanted, path) {
			continue
		}
		if err := os.Remove(root.Path(path)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		// An empty folder would keep containerd from a registry's default settings. A full one stays.
		if filepath.Base(path) == "hosts.toml" {
			_ = os.Remove(root.Path(filepath.Dir(path)))
		}
	}
	list, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	// A full disk must not keep the files in /run, and so the network, from being set up.
	errs = append(errs, update(root, manifests.File{Path: writtenPath, Mode: 0o644, Data: list}))
	for _, file := range files {
		errs = append(errs, update(root, file))
	}
	return errors.Join(errs...)
}

// writeBundle makes a file and not a link, because the control plane's pods mount its folder.
func writeBundle(root host.Root, files []manifests.File) error {
	bundle, err := root.ReadFile(imagemeta.CABundlePath)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.Path == manifests.TrustedCAsPath {
			bundle = slices.Concat(bytes.TrimRight(bundle, "\n"), []byte("\n"), file.Data)
		}
	}
	return update(root, manifests.File{Path: bundlePath, Mode: 0o644, Data: bundle})
}

// update leaves a file that is right alone, so that the image's own is not copied into the overlay.
func update(root host.Root, file manifests.File) error {
	if info, err := os.Lstat(root.Path(file.Path)); err == nil && info.Mode() == file.Mode {
		if data, err := root.ReadFile(file.Path); err == nil && bytes.Equal(data, file.Data) {
			return nil
		}
	}
	return root.WriteFile(file.Path, file.Data, file.Mode)
}
