{{- range $name, $component := .Values.components }}
---
apiVersion: apps/v1
kind: {{ .kind }}
{{ include "monitoring.metadata" (list $ $name) }}
spec:
  {{- if eq .kind "StatefulSet" }}
  serviceName: {{ $.Release.Name }}-{{ $name }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "monitoring.selector" (list $ $name) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "monitoring.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $name }}
    spec:
      serviceAccountName: {{ $.Release.Name }}-{{ $name }}
      containers:
        - name: {{ $name }}
          image: {{ $.Values.registry }}/{{ $name }}:{{ $.Chart.Version }}
          args: [--config=/etc/monitoring/config.yaml]
          ports:
            - {name: http, containerPort: {{ .port }}}
          envFrom:
            - secretRef: {name: {{ $.Release.Name }}-{{ $name }}}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            {{- toYaml $.Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml $.Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/monitoring}
      volumes:
        - name: config
          configMap: {name: {{ $.Release.Name }}-{{ $name }}}
---
apiVersion: v1
kind: Service
{{ include "monitoring.metadata" (list $ $name) }}
spec:
  selector:
    {{- include "monitoring.selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: http, port: {{ .port }}, targetPort: http}
{{- end }}
