{{- range $target := .Values.targets }}
---
apiVersion: monitoring.example.com/v1
kind: ServiceScrape
{{ include "monitoring.metadata" (list $ $target) }}
spec:
  interval: {{ $.Values.interval }}
  selector:
    matchLabels: {job: {{ $target }}}
  endpoints:
    - {port: http, path: /metrics}
{{- range $severity, $threshold := $.Values.thresholds }}
---
apiVersion: monitoring.example.com/v1
kind: RuleGroup
{{ include "monitoring.metadata" (list $ (print $target "-" $severity)) }}
spec:
  interval: {{ $.Values.interval }}
  rules:
    {{- range $.Values.signals }}
    - name: {{ $target }}-{{ . }}
      query: rate({{ . }}_total{job="{{ $target }}"}[5m]) > {{ $threshold }}
      labels: {severity: {{ $severity }}}
    {{- end }}
{{- end }}
{{- end }}
{{- range .Values.singletons }}
---
apiVersion: monitoring.example.com/v1
kind: {{ . }}
{{ include "monitoring.metadata" (list $ "main") }}
spec:
  interval: {{ $.Values.interval }}
  selector:
    matchLabels:
      {{- toYaml $.Values.commonLabels | nindent 6 }}
{{- end }}
