---
apiVersion: v1
kind: Service
{{ include "service.metadata" . }}
spec:
  selector:
    {{- include "service.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
