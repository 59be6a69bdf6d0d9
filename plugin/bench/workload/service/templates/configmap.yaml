---
apiVersion: v1
kind: ConfigMap
{{ include "service.metadata" . }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
