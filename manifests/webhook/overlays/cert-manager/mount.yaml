apiVersion: apps/v1
kind: Deployment
metadata:
  name: kapp-webhook
  namespace: kapp-system
spec:
  template:
    spec:
      containers:
      - name: webhook
        volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
      - name: tls
        secret: {secretName: kapp-webhook-serving}
