# The base has a folder of its own because an overlay cannot build on a folder above it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- base
