spec:
  template:
    spec:
      containers:
        - name: coredns
          # With the default of one second, a busy node drops its DNS servers from the Service.
          readinessProbe:
            timeoutSeconds: 5
