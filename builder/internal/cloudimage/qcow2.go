package cloudimage

import (
	"context"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/qcow2"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

var openStack = Format{
	Name:     "openstack",
	Suffix:   ".openstack.qcow2",
	DiskSize: disk.DefaultSize,
	Encode:   streamer(writeQCOW2).encode,
	Import:   importOpenStack,
}

var proxmox = Format{
	Name:     "proxmox",
	Suffix:   ".proxmox.qcow2",
	DiskSize: disk.DefaultSize,
	Encode:   streamer(writeQCOW2).encode,
	Import:   importProxmox,
}

func writeQCOW2(ctx context.Context, w io.Writer, src sparse.Source, _ About) error {
	return qcow2.Write(ctx, w, src)
}

func importOpenStack(path string, about About) string {
	return script(path, about, nil,
		wrapped(fmt.Sprintf(`openstack image create --disk-format qcow2 --container-format bare --min-disk %d`, disk.DefaultSize(about.Image.SlotSize)/disk.GiB),
			`--property hw_firmware_type=uefi --property `+about.byArch("hw_machine_type=q35", "hw_architecture=aarch64")+` --property os_secure_boot=disabled`,
			`--file "$file" "$name"`))
}

// importProxmox makes a template. With its keys enrolled, the firmware would enforce Secure Boot.
func importProxmox(path string, about About) string {
	settings := []setting{
		{"PVE", "root@ and the address of a Proxmox VE host"},
		{"VMID", "a free ID for the template"},
		{"STORAGE", "a storage for disks, such as local-lvm"},
	}
	return script(path, about, settings,
		`ssh "$PVE" "cat > /root/$name.qcow2" < "$file"`,
		wrapped(`ssh "$PVE" qm create "$VMID" --name "$name" --ostype l26 --cpu host --cores 2 --memory 4096`,
			`--machine q35 --bios ovmf --efidisk0 "${STORAGE}:1,efitype=4m,pre-enrolled-keys=0"`,
			`--scsihw virtio-scsi-single --scsi0 "${STORAGE}:0,import-from=/root/$name.qcow2" --boot order=scsi0`,
			`--ide2 "${STORAGE}:cloudinit" --net0 "virtio,bridge=${BRIDGE:-vmbr0}" --serial0 socket`),
		`ssh "$PVE" qm template "$VMID"`,
		`ssh "$PVE" rm "/root/$name.qcow2"`)
}
