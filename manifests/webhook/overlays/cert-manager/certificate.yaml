# A long-lived authority signs the serving certificate, so renewing that one leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: kapp-webhook-self-signed
  namespace: kapp-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kapp-webhook-authority
  namespace: kapp-system
spec:
  isCA: true
  commonName: kapp-webhook-authority
  duration: 87600h
  secretName: kapp-webhook-authority
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: kapp-webhook-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: kapp-webhook
  namespace: kapp-system
spec:
  ca: {secretName: kapp-webhook-authority}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kapp-webhook
  namespace: kapp-system
spec:
  dnsNames: [kapp-webhook.kapp-system.svc]
  secretName: kapp-webhook-serving
  issuerRef: {name: kapp-webhook}
