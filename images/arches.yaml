# What differs between architectures. In the other recipes, $arch is the key and $triple its triple.
#
# efi:        how EFI programs' names spell it.
# sets:       added to those of packages.yaml.
# bootCode:   the packages among the host's whose code ends up in images, for the SBOM.
# kernelArgs: added to those of the root and the installer.
amd64:
  triple: x86_64-linux-gnu
  efi: x64
  sets:
    boot: [amd64-microcode, intel-microcode]
    media: [grub-common, grub-pc-bin]
    compiler: [gcc-14-x86-64-linux-gnu]
    vm: [ovmf, qemu-system-x86]
  bootCode: [grub-pc-bin, ipxe]

arm64:
  triple: aarch64-linux-gnu
  efi: aa64
  sets:
    compiler: [gcc-14-aarch64-linux-gnu]
    vm: [qemu-efi-aarch64, qemu-system-arm]
  bootCode: [ipxe]
  kernelArgs: ["console=ttyAMA0,115200"]
