spec:
  containers:
    - name: kube-scheduler
      resources:
        requests:
          memory: 64Mi
      # kubeadm asks every second, which is a TLS handshake each time.
      readinessProbe:
        periodSeconds: 5
