{{- range $name, $component := .Values.components }}
---
apiVersion: v1
kind: ConfigMap
{{ include "monitoring.metadata" (list $ $name) }}
data:
  config.yaml: |
    {{- dict "port" .port "interval" $.Values.interval "targets" $.Values.targets | toYaml | nindent 4 }}
---
apiVersion: v1
kind: Secret
{{ include "monitoring.metadata" (list $ $name) }}
data:
  TOKEN: {{ print "not-a-secret-" $name | b64enc }}
{{- end }}
