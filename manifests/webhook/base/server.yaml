apiVersion: apps/v1
kind: Deployment
metadata:
  name: kapp-webhook
  namespace: kapp-system
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: kapp-webhook}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kapp-webhook}
    spec:
      serviceAccountName: kapp-webhook
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: kapp-webhook}
      containers:
      - name: webhook
        image: ghcr.io/kubectlkapp/kapp-webhook
        # A private GKE cluster lets its control plane reach pods only on 443 and 10250.
        args: [--mode=enforce, "--listen=:10250"]
        env:
        - {name: GOMEMLIMIT, value: 200MiB}
        ports:
        - {name: https, containerPort: 10250}
        readinessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /readyz}
          periodSeconds: 2
        livenessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /healthz}
          timeoutSeconds: 5
          failureThreshold: 6
        lifecycle:
          # Requests keep coming until every API server has seen the endpoint go.
          preStop:
            sleep: {seconds: 5}
        resources:
          requests: {cpu: 50m, memory: 64Mi}
          limits: {memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: kapp-webhook
  namespace: kapp-system
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
spec:
  selector: {app.kubernetes.io/name: kapp-webhook}
  ports:
  - {name: https, port: 9443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kapp-webhook
  namespace: kapp-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: kapp-webhook}
