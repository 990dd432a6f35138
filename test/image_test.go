//go:build e2e

package test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func TestImage(t *testing.T) {
	image := shippedImage(t)
	layout := disk.NewLayout(image.Image.SlotSize)
	root := partition(t, image, layout.A.Root)

	t.Run("size", func(t *testing.T) {
		if file, _ := image.File("qcow2"); file.Size == 0 || file.Size > 500*disk.MiB {
			t.Errorf("the qcow2 has %d MiB, and may have 500", file.Size/disk.MiB)
		}
	})
	t.Run("qemu-img", func(t *testing.T) {
		wantText(t, disktest.Run(t, "qemu-img", "check", image.path("qcow2")), "No errors were found")
	})
	t.Run("sgdisk", func(t *testing.T) {
		converted := filepath.Join(t.TempDir(), "converted.raw")
		disktest.Run(t, "qemu-img", "convert", "-O", "raw", image.path("qcow2"), converted)
		for _, path := range []string{image.path("raw"), converted} {
			wantText(t, disktest.Run(t, "sgdisk", "--verify", path), "No problems found")
		}
	})
	t.Run("fsck.vfat", func(t *testing.T) {
		disktest.Run(t, "fsck.vfat", "-n", partition(t, image, layout.ESP))
	})
	t.Run("veritysetup", func(t *testing.T) {
		disktest.Run(t, "veritysetup", "verify", root, partition(t, image, layout.A.Hash), image.RootHash)
	})
	t.Run("fsck.erofs", func(t *testing.T) {
		files := filepath.Join(t.TempDir(), "root")
		fsckEROFS(t, "--extract="+files, "--no-preserve-owner", root)
		layers, _ := filepath.Glob(files + imagemeta.LayersDir + "/*/*/*.erofs")
		if len(layers) == 0 {
			t.Error("the root holds no layers")
		}
		for _, layer := range layers {
			fsckEROFS(t, "--extract", layer)
		}
		checkContents(t, files)
		checkCatalog(t, image.Image, files)
		checkDefinitions(t, files)
	})
	t.Run("inspect and verify", func(t *testing.T) {
		for _, format := range []string{"raw", "qcow2"} {
			wantText(t, imgctl(t, "inspect", image.path(format)), image.RootHash, image.Image.Versions["kubernetes"])
			imgctl(t, "verify", image.path(format))
		}
	})
	t.Run("SBOMs and provenance", func(t *testing.T) { checkDocuments(t, image) })
	t.Run("rebuild", func(t *testing.T) {
		wantText(t, imgctl(t, "build", "--profile", profileName, "-o", image.dir), "up to date")
	})
}

// partition copies a part of the raw image to a sparse file.
func partition(t testing.TB, image built, extent disk.Extent) string {
	from, err := os.Open(image.path("raw"))
	must(t, err)
	defer from.Close()
	to, err := os.Create(filepath.Join(t.TempDir(), "partition"))
	must(t, err)
	defer to.Close()
	chunk, zeros := make([]byte, disk.MiB), make([]byte, disk.MiB)
	part := io.NewSectionReader(from, extent.Offset, extent.Size)
	for offset := int64(0); offset < extent.Size; offset += disk.MiB {
		if _, err = io.ReadFull(part, chunk); err == nil && !bytes.Equal(chunk, zeros) {
			_, err = to.WriteAt(chunk, offset)
		}
		must(t, err)
	}
	must(t, to.Truncate(extent.Size))
	return to.Name()
}

// fsckEROFS runs Debian 13's fsck.erofs, because older ones lack zstd.
func fsckEROFS(t testing.TB, args ...string) { erofsTool(t, "fsck.erofs", args...) }

func erofsTool(t testing.TB, name string, args ...string) {
	tools := lockedTools(t, builder.FilesystemTools)
	libraries := tools + "/usr/lib/x86_64-linux-gnu"
	disktest.Run(t, libraries+"/ld-linux-x86-64.so.2", append([]string{"--library-path", libraries, tools + "/usr/bin/" + name}, args...)...)
}

func checkContents(t *testing.T, root string) {
	privateKey := regexp.MustCompile(`PRIVATE KEY-----\r?\n[A-Za-z0-9+/]{40}`)
	var listing strings.Builder
	var firmwareSize int
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root)
		listing.WriteString(name + "\n")
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.HasPrefix(name, "/usr/lib/firmware/") {
			firmwareSize += len(data)
		}
		if privateKey.Match(data) {
			t.Errorf("%s holds a private key", name)
		}
		return err
	}))
	if firmwareSize == 0 || int64(firmwareSize) > 80*disk.MiB {
		t.Errorf("the firmware has %d bytes, and may have 80 MiB", firmwareSize)
	}
	const drivers = "ena gve hv_netvsc hv_storvsc mana vmxnet3 vmw_pvscsi xen-netfront virtio_net nvme mlx5_core ice i40e ixgbe bnxt_en megaraid_sas mpt3sas smartpqi bonding 8021q br_netfilter"
	for driver := range strings.FieldsSeq(drivers) {
		if !strings.Contains(listing.String(), "/"+driver+".ko") {
			t.Errorf("the driver %s is missing", driver)
		}
	}
	unwanted := regexp.MustCompile(`(?m)^(/usr/s?bin/(apt.*|dpkg.*|kube-proxy)|/var/.+|/etc/(hostname|ssh/ssh_host.*)|/usr/lib/firmware/(amdgpu|i915|nvidia|iwl|ath|brcm|rtw|rtlwifi).*)$`)
	if found := unwanted.FindAllString(listing.String(), -1); found != nil {
		t.Errorf("the image holds %v", found)
	}
	if modules, _ := os.ReadFile(root + "/usr/lib/modules-load.d/imgctl.conf"); !bytes.Contains(modules, []byte("\nbr_netfilter\n")) {
		t.Error("br_netfilter is not loaded at boot")
	}
	for name, pattern := range map[string]string{"machine-id": `^uninitialized\n$`, "shadow": `^([\w-]+:!\*:+\n)+$`} {
		if data, _ := os.ReadFile(root + "/etc/" + name); !regexp.MustCompile(pattern).Match(data) {
			t.Errorf("/etc/%s holds %q", name, data)
		}
	}
}

// A node passes over a definition that its image lacks, and is only slower for it.
func checkDefinitions(t *testing.T, root string) {
	var node manifests.Node
	node.Config.CNI.Provider = nodeconfig.ProviderCilium
	network, err := manifests.NetworkAddon(node)
	if err != nil || len(network.Definitions) == 0 {
		t.Fatalf("Cilium has no definitions; error %v", err)
	}
	for _, file := range network.Definitions {
		_, err := os.Stat(root + file)
		must(t, err)
	}
}
