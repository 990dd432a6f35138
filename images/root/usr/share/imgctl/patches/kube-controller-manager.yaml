spec:
  containers:
    - name: kube-controller-manager
      resources:
        requests:
          memory: 128Mi
