spec:
  containers:
    - name: etcd
      # kubeadm asks every second, which is a quorum read each time.
      readinessProbe:
        periodSeconds: 5
