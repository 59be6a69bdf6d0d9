# While the webhook is down, the writes that it would review are refused.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../base
patches:
- target: {kind: ValidatingWebhookConfiguration, name: kapp-webhook}
  patch: |
    - {op: replace, path: /webhooks/0/failurePolicy, value: Fail}
    - {op: replace, path: /webhooks/1/failurePolicy, value: Fail}
