# The Debian packages of an image and of the tools that build it. The lock pins them.
suite: trixie

# The archive's signing keys for Debian 13 and 12; a release is signed with both generations.
fingerprints:
  - 04B54C3CDCA79751B16BC6B5225629DF75B188BD
  - 5E04A1E3223A19A20706E20F9904613D4CCE68C6
  - 41587F7DB8C774BCCF131416762F67A0B2C39DE4
  - B8B80B5B623EAB6AD8775C45B7C5D7D6350947F8
  - 05AB90340C0C5E797F44A8C8254CF3B5AEC0A8F0

# Only installing and configuring packages needs these.
omit:
  - adduser
  - apt
  - debconf
  - dpkg
  - init-system-helpers
  - initramfs-tools
  - iucode-tool
  - linux-base
  - runit-helper
  - ucf
  - xml-core

sets:
  root:
    # What Debian's packages take for granted.
    - base-files
    - bash
    - bsdutils
    - coreutils
    - dash
    - debianutils
    - diffutils
    - findutils
    - grep
    - gzip
    - hostname
    - libc-bin
    - mawk
    - ncurses-base
    - sed
    - tar
    - util-linux
    # Boot and services. networkd may set the name from DHCP only through polkit.
    - dbus-broker
    - kmod
    - linux-image-$arch
    - polkitd
    - systemd
    - systemd-cryptsetup
    - systemd-repart
    - systemd-resolved
    - systemd-sysv
    - systemd-timesyncd
    - udev
    # What Ignition calls.
    - cryptsetup-bin
    - dosfstools
    - e2fsprogs
    - gdisk
    - mdadm
    - passwd
    # What containerd and the kubelet call.
    - ca-certificates
    - conntrack
    - crun
    - erofs-utils
    - ethtool
    - iproute2
    - iptables
    - netbase
    - nftables
    # For a person at the console.
    - less
    - login
    - procps
    - sudo
    # It runs only on a machine that was given a key.
    - openssh-server
  firmware:
    - firmware-bnx2
    - firmware-bnx2x
    - firmware-cavium
    - firmware-intel-misc
    - firmware-linux-free
    - firmware-misc-nonfree
    - firmware-myricom
    - firmware-netxen
    - firmware-qlogic
    - firmware-realtek
  # The boot loader, and what the initrd takes. xfsprogs would bring Python into the root.
  boot: [systemd-boot-efi, xfsprogs]
  # What C code is compiled against.
  sysroot: [libblkid-dev, libc6-dev]

  # Container images.
  pause: [catatonit]
  probe: [busybox-static]

  # These run on the build host.
  tools: [erofs-utils, kmod]
  # What makes ISOs, and iPXE for network boot. arches.yaml adds the compiler and QEMU.
  media: [ipxe, xorriso]
