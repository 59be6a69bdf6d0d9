apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- {path: [data, tuned], type: copy, sources: [existing, new], resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, annotations: {kapp.k14s.io/versioned: ""}}
data: {release: "2"}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: example-2}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "example.com/web:2", envFrom: [{configMapRef: {name: settings}}]}]
