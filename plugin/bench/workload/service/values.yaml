replicas: 1
image:
  registry: example.com
  tag: "" # the chart's appVersion
port: 8080
config:
  logLevel: info
  requestTimeout: 5s
  maxConnections: 100
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 128Mi}
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
