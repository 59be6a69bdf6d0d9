apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      containers:
      - name: main
        image: registry.example.com/storefront:1.0
