{{- range $target := .Values.targets }}
{{- $panels := list }}
{{- range $signal := $.Values.signals }}
{{- range $by := list "namespace" "node" "pod" }}
{{- $query := printf "sum by (%s) (rate(%s_total{job=%q}[5m]))" $by $signal $target }}
{{- $panels = append $panels (dict
  "title" (print $signal " by " $by)
  "type" "graph"
  "position" (dict "row" (div (len $panels) 3) "column" (mod (len $panels) 3))
  "queries" (list (dict "query" $query "legend" $by "step" $.Values.interval))
  "thresholds" $.Values.thresholds) }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "monitoring.metadata" (list $ (print "dashboard-" $target)) }}
data:
  {{ $target }}.json: |
    {{- dict "title" $target "panels" $panels | toPrettyJson | nindent 4 }}
{{- end }}
