apiVersion: platform.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  size: 10Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 1
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
      - name: main
        image: registry.example.com/orders:1.0
