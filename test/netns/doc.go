// Package netns tests clusters of several machines without VMs. Run it with `make netns`.
//
// A machine is a set of namespaces with a root of its own, on a bridge that leads nowhere. It runs the
// real firstbootd, kubeadm, etcd and kube-apiserver. The program in standin plays systemd, containerd
// and the kubelet, so there are no pods apart from the static ones. A power cut loses every process
// and /run, but no write: torn files are left to the tests of the steps, and to VMs.
package netns
