spec:
  containers:
    - name: kube-apiserver
      resources:
        requests:
          memory: 512Mi
      # kubeadm asks every second, which is a TLS handshake and a read from etcd each time.
      readinessProbe:
        periodSeconds: 5
