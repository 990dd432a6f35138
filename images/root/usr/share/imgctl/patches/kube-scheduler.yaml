spec:
  containers:
    - name: kube-scheduler
      # kubeadm asks every second, which is a TLS handshake each time.
      readinessProbe:
        periodSeconds: 5
