{{- define "monitoring.labels" -}}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{ toYaml .Values.commonLabels }}
{{- end }}

{{/* Takes a list: the root context, and the name without the release's. */}}
{{- define "monitoring.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ $root.Release.Name }}-{{ last . }}
  labels:
    {{- include "monitoring.labels" $root | nindent 4 }}
{{- end }}

{{/* Takes a list: the root context, and a component. */}}
{{- define "monitoring.selector" -}}
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}
