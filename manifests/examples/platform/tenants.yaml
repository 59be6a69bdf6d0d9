apiVersion: v1
kind: Namespace
metadata:
  name: store
---
apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
  namespace: store
spec:
  limits:
  - type: Container
    defaultRequest: {cpu: 10m}
