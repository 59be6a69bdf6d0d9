{{- range $name, $component := .Values.components }}
{{- /* Releases in different namespaces must not share a cluster-wide name. */}}
{{- $role := print $.Release.Namespace "-" $name }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "monitoring.metadata" (list $ $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "monitoring.metadata" (list $ $role) }}
rules:
  - apiGroups: [""]
    resources: {{ toJson .reads }}
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "monitoring.metadata" (list $ $role) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Name }}-{{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}-{{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "monitoring.metadata" (list . "election") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "monitoring.metadata" (list . "election") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-election}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-operator, namespace: {{ quote .Release.Namespace }}}
