# The baseline of BenchmarkBoot: what a script would do on the same machine, were there no firstbootd.
# It runs in a folder with the images' archive, kubeadm's config and the chart's values.
set -eu
hostname cp1
# The VM is offered no name server, and kubeadm's CoreDNS does not start without one.
echo nameserver 10.0.2.3 >/run/plain-resolv.conf
mkdir -p /etc/containerd/conf.d /etc/systemd/system/kubelet.service.d
cat >/etc/containerd/conf.d/plain.toml <<END
version = 4
[plugins."io.containerd.cri.v1.images"]
snapshotter = "overlayfs"
[plugins."io.containerd.service.v1.diff-service"]
default = ["walking"]
END
cat >/etc/systemd/system/kubelet.service.d/plain.conf <<END
[Unit]
ConditionPathExists=
END
systemctl daemon-reload
systemctl restart containerd
ctr --namespace k8s.io images import --local --snapshotter overlayfs "$1"
kubeadm init --config kubeadm.yaml --skip-token-print
helm install cilium /usr/share/imgctl/charts/cilium --namespace kube-system --values cilium.yaml
kubectl wait node/cp1 --for condition=Ready --timeout 1h
