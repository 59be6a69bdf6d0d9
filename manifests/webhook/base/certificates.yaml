# The webhook fills this in. It exists beforehand because RBAC cannot limit "create" to one name.
apiVersion: v1
kind: Secret
metadata:
  name: kapp-webhook-tls
  namespace: kapp-system
type: Opaque
---
# Keeps a deploy from emptying that Secret. A ConfigMap carries it, so that kubectl can apply it too.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kapp-webhook-deploy-config
  namespace: kapp-system
  labels:
    kapp.k14s.io/config: ""
data:
  config.yml: |
    apiVersion: kapp.k14s.io/v1alpha1
    kind: Config
    rebaseRules:
    - path: [data]
      type: copy
      sources: [existing]
      resourceMatchers:
      - kindNamespaceNameMatcher: {kind: Secret, namespace: kapp-system, name: kapp-webhook-tls}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kapp-webhook-certificates
  namespace: kapp-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [kapp-webhook-tls]
  verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kapp-webhook-certificates
  namespace: kapp-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kapp-webhook-certificates}
subjects:
- {kind: ServiceAccount, name: kapp-webhook, namespace: kapp-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kapp-webhook-certificates
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
rules:
# To set its own caBundle.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [kapp-webhook]
  verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kapp-webhook-certificates
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kapp-webhook-certificates}
subjects:
- {kind: ServiceAccount, name: kapp-webhook, namespace: kapp-system}
