---
apiVersion: v1
kind: ServiceAccount
{{ include "service.metadata" . }}
automountServiceAccountToken: false
