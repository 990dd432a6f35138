# What the initrd takes from the root filesystem. Libraries and the modules that others need come
# along. The files under initrd/ are added as they are.
keep:
  - /{bin,sbin,lib,lib64}
  - /etc/{group,login.defs,mke2fs.conf,nsswitch.conf,passwd,resolv.conf}
  - /etc/ssl/certs/ca-certificates.crt
  - /usr/lib/os-release
  - /usr/bin/{firstbootd,journalctl,kmod,mount,partx,sh,sleep,systemctl,systemd-repart,systemd-tmpfiles,udevadm,umount}
  - /usr/sbin/{cryptsetup,e2fsck,mdadm,mkfs.ext4,mkfs.fat,mkswap,modprobe,resize2fs,sgdisk,wipefs}
  - /usr/sbin/{groupadd,groupdel,useradd,userdel,usermod}
  - /usr/lib/systemd/systemd{,-executor,-journald,-modules-load,-shutdown,-sysctl,-udevd,-veritysetup}
  - /usr/lib/systemd/systemd-{networkd,networkd-wait-online,network-generator,resolved,sysroot-fstab-check}
  - /usr/lib/systemd/system-generators/systemd-{fstab,veritysetup}-generator
  - /usr/lib/systemd/network/{*-imgctl-*,99-default.link}
  - /usr/lib/systemd/system/*.{target,slice}
  - /usr/lib/systemd/system/initrd-*.service
  - /usr/lib/systemd/system/{modprobe@,systemd-halt,systemd-poweroff,systemd-reboot}.service
  - /usr/lib/systemd/system/systemd-{networkd,networkd-wait-online,network-generator,resolved}.service
  - /usr/lib/systemd/system/{,sysinit.target.wants/}{kmod-static-nodes,systemd-journald,systemd-modules-load,systemd-tmpfiles-setup-dev-early,systemd-udevd,systemd-udev-trigger}.service
  - /usr/lib/systemd/system/{,sockets.target.wants/}systemd-{journald,journald-dev-log,udevd-control,udevd-kernel}.socket
  - /usr/lib/systemd/system/sysinit.target.wants/veritysetup.target
  - /usr/lib/udev/{ata_id,cdrom_id,scsi_id}
  - /usr/lib/udev/rules.d/{50-udev-default,60-block,60-cdrom_id,60-persistent-storage,75-net-description,80-drivers,80-net-setup-link,99-systemd}.rules
  - /usr/lib/udev/rules.d/{55-dm,60-persistent-storage-dm,63-md-raid-arrays,95-dm-notify}.rules
  - /usr/sbin/dmsetup
  - /usr/lib/modules/*/modules.{builtin,builtin.modinfo,order}
  # These are loaded at run time, so nothing names them.
  - /usr/lib/$triple/lib{cryptsetup.so.12,gcc_s.so.1,kmod.so.2,lzma.so.5,zstd.so.1}
  # Storage adapters that have no firmware of their own.
  - /usr/lib/firmware/{isci/**,ql2*_fw.bin}

# From the package set named boot.
keepFromBoot: [/usr/sbin/mkfs.xfs]

# Only what it takes to reach the root: network drivers are then loaded from there.
modules:
  - kernel/drivers/{ata,message/fusion,mmc,nvme/host,usb/host,usb/storage,virtio}/**
  - kernel/drivers/block/{loop,virtio_blk,xen-blkfront}.ko*
  - kernel/drivers/md/dm-verity.ko*
  - kernel/drivers/pci/controller/{pci-hyperv,vmd}.ko*
  - kernel/drivers/scsi/{3w-*,hpsa,hv_storvsc,sd_mod,sr_mod,virtio_scsi,vmw_pvscsi,xen-scsifront}.ko*
  - kernel/drivers/scsi/{aacraid,arcmsr,fnic,isci,lpfc,megaraid,mpi3mr,mpt3sas,mvsas,pm8001,qla2xxx,smartpqi,snic,sym53c8xx_2}/**
  - kernel/fs/erofs/**
  # systemd loads these as it starts, and complains if it cannot.
  - kernel/fs/autofs/**
  - kernel/net/ipv4/netfilter/ip_tables.ko*
  - kernel/{arch/*/crypto,crypto}/{crc32c,sha2}*

programs:
  /usr/bin/ignition: ignition/ignition

links:
  /init: usr/lib/systemd/systemd
  /etc/initrd-release: ../usr/lib/os-release
  /usr/lib/systemd/system/default.target: initrd.target

dirs: {/dev: 0o755, /proc: 0o755, /run: 0o755, /sys: 0o755, /sysroot: 0o755, /tmp: 0o1777, /var/tmp: 0o1777, /usr/lib/firmware: 0o755}

enable:
  initrd-fs.target: [imgctl-initrd.service]
