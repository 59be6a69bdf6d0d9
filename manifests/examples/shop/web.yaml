# Starts only when the migration has succeeded, and is deleted before the database.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kapp.k14s.io/change-rule.up: upsert after upserting shop.example.com/migrations
    kapp.k14s.io/change-rule.down: delete before deleting shop.example.com/database
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: nginx:1.28
        envFrom:
        - configMapRef:
            name: shop
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
  - port: 80
