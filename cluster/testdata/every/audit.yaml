apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata}]
