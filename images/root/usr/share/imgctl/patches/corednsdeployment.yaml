spec:
  template:
    spec:
      containers:
        - name: coredns
          # With the default of one second, a busy node drops its DNS servers from the Service.
          readinessProbe:
            timeoutSeconds: 5
          # Otherwise a server that misses its first probe is out of the Service for ten seconds.
          startupProbe:
            httpGet: {path: /ready, port: 8181}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
