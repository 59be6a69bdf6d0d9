registry: example.com/monitoring
interval: 30s
commonLabels:
  team: observability

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  runAsNonRoot: true

components:
  operator: {kind: Deployment, port: 8080, reads: [configmaps, pods, services]}
  viewer: {kind: Deployment, port: 3000, reads: [configmaps]}
  gateway: {kind: Deployment, port: 9091, reads: [services]}
  state-exporter: {kind: Deployment, port: 8081, reads: [namespaces, nodes, pods]}
  store: {kind: StatefulSet, port: 9090, reads: [nodes, pods, services]}
  node-exporter: {kind: DaemonSet, port: 9100, reads: [nodes]}

# Each target has a dashboard, a ServiceScrape, and a RuleGroup for each severity.
targets:
  - api-server
  - autoscaler
  - certificates
  - containers
  - controllers
  - disks
  - dns
  - etcd
  - ingress
  - jobs
  - kubelet
  - network
  - nodes
  - proxy
  - quotas
  - scheduler
  - volumes
signals: [requests, errors, retries, timeouts, restarts, evictions, reads, writes]
thresholds: {warning: 10, critical: 100}

# One resource of each of these kinds.
singletons: [MetricStore, MetricAgent, AlertRouter, RuleEvaluator, AlertRoute, ScrapeJob, PodScrape, Probe]
