# cert-manager makes the certificate and sets the caBundle, so the webhook needs no right to write.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../base
- certificate.yaml
patches:
- path: mount.yaml
- target: {kind: Deployment, name: kapp-webhook}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --cert-dir=/tls}
- target: {kind: ValidatingWebhookConfiguration, name: kapp-webhook}
  patch: |
    - {op: add, path: /metadata/annotations/cert-manager.io~1inject-ca-from, value: kapp-system/kapp-webhook}
- target: {name: kapp-webhook-(certificates|tls|deploy-config)}
  patch: |
    $patch: delete
    kind: any
    metadata: {name: any}
