apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kapp-webhook
  annotations:
    # Installed last and deleted first, so that the webhook never stands in its own way.
    kapp.k14s.io/change-rule.install: upsert after upserting kapp-webhook/server
    kapp.k14s.io/change-rule.delete: delete before deleting kapp-webhook/server
webhooks:
- name: records.kapp.k14s.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 5
  clientConfig:
    service: {name: kapp-webhook, namespace: kapp-system, port: 9443, path: /validate}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kapp-system]}
  objectSelector:
    matchExpressions:
    - {key: kapp.k14s.io/is-app, operator: Exists}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
- name: objects.kapp.k14s.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 5
  clientConfig:
    service: {name: kapp-webhook, namespace: kapp-system, port: 9443, path: /validate}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kapp-system]}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}
  # The API server evaluates these itself, so few writes ever reach the webhook. Under
  # failurePolicy Fail an error in one refuses the write: keep the size guard, and avoid
  # matches(), which exceeds the cost limit on objects with many annotations.
  matchConditions:
  - name: not-secret
    expression: request.resource.group != '' || request.resource.resource != 'secrets'
  - name: not-terminating
    expression: '!object.?metadata.?deletionTimestamp.hasValue()'
  - name: not-controller-copy
    expression: >-
      !object.?metadata.?ownerReferences.orValue([]).exists(r, r.?controller.orValue(false)) ||
      object.metadata.?annotations[?'kapp.k14s.io/identity'].orValue('').contains('/' + request.kind.kind + '/')
  - name: kapp-metadata-changed
    expression: >-
      [[object, oldObject], [oldObject, object]].exists(p, p[0] != null &&
      [p[0].?metadata.?annotations.orValue({})].exists(a, size(a) > 1000 || a.exists(k,
      k.startsWith('kapp.k14s.io/') && (k.startsWith('kapp.k14s.io/change-') ||
      k.substring(13) in ['identity', 'optional-groups', 'versioned', 'exists', 'noop', 'hook', 'hook-weight', 'hook-delete-policy']) &&
      (p[1] == null || p[1].?metadata.?annotations[?k] != a[?k] ||
      p[1].?metadata.?labels[?'kapp.k14s.io/app'] != p[0].metadata.?labels[?'kapp.k14s.io/app']))))
