apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- access.yaml
- certificates.yaml
- server.yaml
- registration.yaml
labels:
- pairs:
    app.kubernetes.io/name: kapp-webhook
images:
- name: ghcr.io/kubectlkapp/kapp-webhook
  newTag: latest
