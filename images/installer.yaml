# What the installer's initrd has beyond the disk's. It never mounts the root, so it needs its own
# network drivers. They come from the root, with the firmware that root.yaml lists. The files under
# installer/ are added as they are.
#
# It gains no storage driver, so that it cannot install to a disk that the image would not boot from.
modules:
  - kernel/drivers/net/{ethernet,hyperv,mdio,pcs,phy,usb,vmxnet3}/**
  - kernel/drivers/net/{virtio_net,xen-netfront}.ko*
  # For the kernel arguments bond= and vlan=.
  - kernel/{drivers/net/bonding,net/8021q}/**
  # Media that hold the root or a config, and the firmware's boot order.
  - kernel/fs/{efivarfs,isofs,udf}/**
  - kernel/fs/fat/vfat.ko*
  - kernel/fs/nls/nls_{ascii,cp437,iso8859-1,utf8}.ko*
  - kernel/drivers/firmware/qemu_fw_cfg.ko*
  # Keyboards. hid-generic leaves those of these makers to their own drivers.
  - kernel/drivers/hid/usbhid/usbhid.ko*
  - kernel/drivers/hid/hid-{generic,hyperv,apple,belkin,cherry,chicony,lenovo,logitech,logitech-dj,logitech-hidpp,microsoft}.ko*
  - kernel/drivers/input/serio/hyperv-keyboard.ko*

# An installer has no other slot to reboot into.
links:
  /usr/lib/systemd/system/emergency.service: /dev/null

# The profile's follow these.
kernelArgs: [console=tty0, "console=ttyS0,115200", quiet, systemd.show_status=error, panic=10]
