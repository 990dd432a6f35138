spec:
  containers:
    - name: kube-controller-manager
      # kubeadm mounts these if the machine that it runs on has them. /etc/ssl/certs holds every CA.
      volumeMounts:
        - {$patch: delete, mountPath: /etc/ca-certificates}
        - {$patch: delete, mountPath: /etc/pki/ca-trust}
        - {$patch: delete, mountPath: /etc/pki/tls/certs}
        - {$patch: delete, mountPath: /usr/local/share/ca-certificates}
        - {$patch: delete, mountPath: /usr/share/ca-certificates}
  volumes:
    - {$patch: delete, name: etc-ca-certificates}
    - {$patch: delete, name: etc-pki-ca-trust}
    - {$patch: delete, name: etc-pki-tls-certs}
    - {$patch: delete, name: usr-local-share-ca-certificates}
    - {$patch: delete, name: usr-share-ca-certificates}
