apiVersion: v1
kind: ServiceAccount
metadata:
  name: kapp-webhook
  namespace: kapp-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kapp-webhook
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
rules:
# App records. RBAC cannot select by label; the webhook's own requests do.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch]
# To ask whether a writer may update an app's record.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kapp-webhook
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kapp-webhook}
subjects:
- {kind: ServiceAccount, name: kapp-webhook, namespace: kapp-system}
