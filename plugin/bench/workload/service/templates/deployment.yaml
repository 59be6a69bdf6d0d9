---
apiVersion: apps/v1
kind: Deployment
{{ include "service.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "service.selector" . | nindent 6 }}
  template:
    metadata:
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum }}
      labels:
        {{- include "service.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "service.name" . }}
      containers:
        - name: main
          image: {{ .Values.image.registry }}/{{ .Chart.Name }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          args: [--config=/etc/service/config.yaml]
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/service}
      volumes:
        - name: config
          configMap: {name: {{ include "service.name" . }}}
