apiVersion: v1
kind: Namespace
metadata:
  name: kapp-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  annotations:
    kapp.k14s.io/change-group: kapp-webhook/server
