# How the root filesystem differs from its packages. The files under root/ are added as they are.
exclude:
  - /boot/*
  - /etc/{apt,dpkg,cron.*,default/ssh,init.d,kernel,logrotate.d,rc?.d,runit,ssl/certs/*,sv,ufw,update-motd.d}
  - /{home,media,mnt,opt,root,srv,usr/local}
  - /{run,tmp,var}/*
  - /usr/lib/$triple/gconv
  - /usr/lib/systemd/system-generators/systemd-{gpt-auto,hibernate-resume,rc-local,ssh,sysv}-generator
  - /usr/lib/systemd/system/*.wants/systemd-{binfmt,firstboot,hwdb-update,journal-catalog-update,repart,update-done}.service
  - /usr/lib/systemd/system/*.wants/ldconfig.service
  - /usr/lib/systemd/system-preset/*
  # These would start sshd whether or not anyone has a key.
  - /usr/lib/systemd/system/{rescue-ssh.target,ssh.socket,sshd-keygen.service,ssh@.service,sshd@.service}
  # 00-imgctl.conf declares these accounts with fixed IDs.
  - /usr/lib/sysusers.d/{dbus,debian-udev,openssh-server,polkit,systemd-journal,systemd-network,systemd-resolve,systemd-timesync}.conf
  - /usr/lib/tmpfiles.d/{home,provision}.conf
  - /usr/lib/udev/hwdb.d
  - /usr/sbin/update-ca-certificates
  - /usr/share/{bug,doc-base,info,initramfs-tools,lintian,locale,man,zsh}
  # The copyright files stay: the licences ask for that.
  - /usr/share/doc/*/{*.*,examples,README,NEWS,TODO,AUTHORS}

# Drivers that no server or cloud needs. A module that another needs, or a profile names, stays.
dropModules:
  - kernel/drivers/{bluetooth,comedi,firewire,iio,isdn,media,staging}/**
  - kernel/drivers/gpu/drm/{amd,gma500,i915,nouveau,radeon,xe}/**
  - kernel/drivers/input/{joystick,tablet,touchscreen}/**
  - kernel/drivers/net/{can,hamradio,ieee802154,wireless,wwan}/**
  - kernel/drivers/nfc/**
  - kernel/net/{bluetooth,can,ieee802154,mac80211,mac802154,nfc,wireless}/**
  - kernel/sound/**

# Network and storage firmware, below /usr/lib/firmware.
firmware:
  - "{bnx2,bnx2x,tigon}/**"
  - "{cxgb3,cxgb4}/**"
  - "{cbfw,ctfw,ct2fw}-*.bin"
  - liquidio/**
  - intel/ice/**
  - isci/**
  - myri10ge_*.dat
  - phanfw.bin
  - qed/**
  - ql2*_fw.bin
  - rtl_nic/**
firmwareLimit: 83886080

programs:
  /usr/bin/containerd: containerd/containerd
  /usr/bin/containerd-shim-runc-v2: containerd/containerd-shim-runc-v2
  /usr/bin/crictl: crictl/crictl
  /usr/bin/ctr: containerd/ctr
  /usr/bin/etcdutl: etcdutl/etcdutl
  /usr/bin/firstbootd: firstbootd/firstbootd
  /usr/bin/helm: helm/helm
  /usr/bin/kubernetes: kubernetes/kubernetes-node
  /usr/lib/cni/loopback: cni-plugins/loopback
  /usr/lib/cni/portmap: cni-plugins/portmap

links:
  /usr/bin/kubeadm: kubernetes
  /usr/bin/kubectl: kubernetes
  /usr/bin/kubelet: kubernetes
  # The writable folders lie on the state partition, where Fedora CoreOS has them.
  /home: var/home
  /mnt: var/mnt
  /opt: var/opt
  /root: var/roothome
  /srv: var/srv
  /usr/local: ../var/usrlocal
  # Volume plugins are installed here by default.
  /usr/libexec/kubernetes: ../../var/lib/kubelet/libexec
  /etc/mtab: ../proc/self/mounts
  /etc/profile: ../usr/share/base-files/profile
  /etc/resolv.conf: ../run/systemd/resolve/stub-resolv.conf
  /usr/lib/systemd/system/dbus.service: dbus-broker.service
  /usr/lib/systemd/system/dbus-org.freedesktop.network1.service: systemd-networkd.service
  /usr/lib/systemd/system/dbus-org.freedesktop.resolve1.service: systemd-resolved.service
  /usr/lib/systemd/system/dbus-org.freedesktop.timesync1.service: systemd-timesyncd.service
  /usr/lib/systemd/system/default.target: multi-user.target
  /usr/lib/systemd/system/sshd.service: ssh.service

# Units are enabled under /usr, so that a newer image's list always applies.
enable:
  sysinit.target: [imgctl-host.service, systemd-network-generator.service, systemd-resolved.service, systemd-timesyncd.service]
  sockets.target: [dbus.socket, systemd-networkd.socket]
  multi-user.target: [containerd.service, firstbootd.service, imgctl-balancer.service, kubelet.service, ssh.service, systemd-networkd.service]
  timers.target: [fstrim.timer]

kernelArgs: [ro, rootfstype=erofs, console=tty0, "console=ttyS0,115200", quiet, systemd.show_status=error, panic=10]
