# Every denial becomes a warning.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../base
patches:
- target: {kind: Deployment, name: kapp-webhook}
  patch: |
    - {op: replace, path: /spec/template/spec/containers/0/args/0, value: --mode=warn}
