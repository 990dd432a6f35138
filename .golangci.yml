version: "2"

run:
  build-tags: [e2e]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert, usetesting]
  exclusions:
    # Closing what was only read, and printing, have no failure that a caller could act on.
    presets: [std-error-handling]
  settings:
    misspell:
      mode: restricted
    # Which of the project's packages may import which.
    depguard:
      rules:
        images:
          list-mode: lax
          files: ["${base-path}/images/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
        leaves:
          list-mode: lax
          files: ["${base-path}/internal/{backup,chartfolder,nodeconfig,nodeapi,pki,disk,ignition,imagemeta,installer,invalid,kubeconfig,kubeobjects,progress,yamlfile}/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/imgctl/imgctl/internal/backup
            - github.com/imgctl/imgctl/internal/chartfolder
            - github.com/imgctl/imgctl/internal/nodeconfig
            - github.com/imgctl/imgctl/internal/nodeapi
            - github.com/imgctl/imgctl/internal/pki
            - github.com/imgctl/imgctl/internal/disk
            - github.com/imgctl/imgctl/internal/ignition
            - github.com/imgctl/imgctl/internal/imagemeta
            - github.com/imgctl/imgctl/internal/installer
            - github.com/imgctl/imgctl/internal/invalid
            - github.com/imgctl/imgctl/internal/kubeconfig
            - github.com/imgctl/imgctl/internal/kubeobjects
            - github.com/imgctl/imgctl/internal/progress
            - github.com/imgctl/imgctl/internal/yamlfile
        profiles:
          list-mode: lax
          files: ["${base-path}/profiles/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/imgctl/imgctl/profiles
            - github.com/imgctl/imgctl/internal/backup
            - github.com/imgctl/imgctl/internal/chartfolder
            - github.com/imgctl/imgctl/internal/nodeconfig
            - github.com/imgctl/imgctl/internal/nodeapi
            - github.com/imgctl/imgctl/internal/pki
            - github.com/imgctl/imgctl/internal/disk
            - github.com/imgctl/imgctl/internal/ignition
            - github.com/imgctl/imgctl/internal/imagemeta
            - github.com/imgctl/imgctl/internal/installer
            - github.com/imgctl/imgctl/internal/invalid
            - github.com/imgctl/imgctl/internal/kubeconfig
            - github.com/imgctl/imgctl/internal/kubeobjects
            - github.com/imgctl/imgctl/internal/progress
            - github.com/imgctl/imgctl/internal/yamlfile
        builder:
          list-mode: lax
          files: ["${base-path}/builder/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/imgctl/imgctl/builder
            - github.com/imgctl/imgctl/images
            - github.com/imgctl/imgctl/internal/sbomtest
            - github.com/imgctl/imgctl/profiles
            - github.com/imgctl/imgctl/internal/backup
            - github.com/imgctl/imgctl/internal/chartfolder
            - github.com/imgctl/imgctl/internal/nodeconfig
            - github.com/imgctl/imgctl/internal/nodeapi
            - github.com/imgctl/imgctl/internal/pki
            - github.com/imgctl/imgctl/internal/disk
            - github.com/imgctl/imgctl/internal/ignition
            - github.com/imgctl/imgctl/internal/imagemeta
            - github.com/imgctl/imgctl/internal/installer
            - github.com/imgctl/imgctl/internal/invalid
            - github.com/imgctl/imgctl/internal/kubeconfig
            - github.com/imgctl/imgctl/internal/kubeobjects
            - github.com/imgctl/imgctl/internal/progress
            - github.com/imgctl/imgctl/internal/yamlfile
        cluster:
          list-mode: lax
          files: ["${base-path}/cluster/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/imgctl/imgctl/cluster
            - github.com/imgctl/imgctl/profiles
            - github.com/imgctl/imgctl/internal/backup
            - github.com/imgctl/imgctl/internal/chartfolder
            - github.com/imgctl/imgctl/internal/nodeconfig
            - github.com/imgctl/imgctl/internal/nodeapi
            - github.com/imgctl/imgctl/internal/pki
            - github.com/imgctl/imgctl/internal/disk
            - github.com/imgctl/imgctl/internal/ignition
            - github.com/imgctl/imgctl/internal/imagemeta
            - github.com/imgctl/imgctl/internal/installer
            - github.com/imgctl/imgctl/internal/invalid
            - github.com/imgctl/imgctl/internal/kubeconfig
            - github.com/imgctl/imgctl/internal/kubeobjects
            - github.com/imgctl/imgctl/internal/progress
            - github.com/imgctl/imgctl/internal/yamlfile
        manifests:
          list-mode: lax
          files: ["${base-path}/manifests/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/imgctl/imgctl/manifests
            - github.com/imgctl/imgctl/internal/backup
            - github.com/imgctl/imgctl/internal/chartfolder
            - github.com/imgctl/imgctl/internal/nodeconfig
            - github.com/imgctl/imgctl/internal/nodeapi
            - github.com/imgctl/imgctl/internal/pki
            - github.com/imgctl/imgctl/internal/disk
            - github.com/imgctl/imgctl/internal/ignition
            - github.com/imgctl/imgctl/internal/imagemeta
            - github.com/imgctl/imgctl/internal/installer
            - github.com/imgctl/imgctl/internal/invalid
            - github.com/imgctl/imgctl/internal/kubeconfig
            - github.com/imgctl/imgctl/internal/kubeobjects
            - github.com/imgctl/imgctl/internal/progress
            - github.com/imgctl/imgctl/internal/yamlfile
        firstboot:
          list-mode: lax
          files: ["${base-path}/firstboot/**"]
          deny: [{pkg: github.com/imgctl/imgctl, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/imgctl/imgctl/firstboot
            - github.com/imgctl/imgctl/manifests
            - github.com/imgctl/imgctl/internal/cloudtest
            - github.com/imgctl/imgctl/internal/backup
            - github.com/imgctl/imgctl/internal/chartfolder
            - github.com/imgctl/imgctl/internal/nodeconfig
            - github.com/imgctl/imgctl/internal/nodeapi
            - github.com/imgctl/imgctl/internal/pki
            - github.com/imgctl/imgctl/internal/disk
            - github.com/imgctl/imgctl/internal/ignition
            - github.com/imgctl/imgctl/internal/imagemeta
            - github.com/imgctl/imgctl/internal/installer
            - github.com/imgctl/imgctl/internal/invalid
            - github.com/imgctl/imgctl/internal/kubeconfig
            - github.com/imgctl/imgctl/internal/kubeobjects
            - github.com/imgctl/imgctl/internal/progress
            - github.com/imgctl/imgctl/internal/yamlfile
