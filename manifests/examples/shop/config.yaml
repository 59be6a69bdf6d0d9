# Configuration needs no rule: it is applied before workloads anyway.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  currency: EUR
  database: db:5432
---
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  POSTGRES_PASSWORD: only-an-example
