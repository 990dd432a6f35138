// Package imgctl carries the source of firstbootd. Every build compiles this copy, so an installed
// imgctl and a checkout make the same image.
package imgctl

import "embed"

// FirstbootdSource is the module with the packages that cmd/firstbootd imports.
//
//go:embed go.mod go.sum cmd/firstbootd firstboot manifests
//go:embed internal/disk/*.go internal/backup internal/imagemeta internal/installer internal/invalid internal/kubeconfig internal/kubeobjects internal/nodeapi internal/nodeconfig internal/pki
//go:embed internal/disk/bootdisk internal/disk/delta internal/disk/diskfile internal/disk/esp internal/disk/grubcfg internal/disk/secureboot internal/disk/sparse internal/disk/uki internal/disk/verity internal/disk/wholefile
var FirstbootdSource embed.FS
