---
apiVersion: v1
data:
  key-0: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-1: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-2: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-3: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-4: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-5: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-6: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-7: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-8: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-9: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-10: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  key-11: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv
  rev: "1"
kind: ConfigMap
metadata:
  labels:
    team: shop
  name: web
---
apiVersion: v1
data:
  password: bm90LWEtc2VjcmV0
kind: Secret
metadata:
  labels:
    team: shop
  name: web
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    team: shop
  name: web
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    team: shop
  name: web
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    team: shop
  name: web
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: web
subjects:
- kind: ServiceAccount
  name: web
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    kapp.k14s.io/change-group: migrations
  labels:
    team: shop
  name: migrate-1
spec:
  template:
    spec:
      containers:
      - image: example.com/task:1
        name: main
      restartPolicy: Never
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kapp.k14s.io/change-group: web
    kapp.k14s.io/change-rule: upsert after upserting migrations
  labels:
    team: shop
  name: web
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
      - env:
        - name: SETTING_0
          value: "0"
        - name: SETTING_1
          value: "1"
        - name: SETTING_2
          value: "2"
        - name: SETTING_3
          value: "3"
        - name: SETTING_4
          value: "4"
        - name: SETTING_5
          value: "5"
        - name: SETTING_6
          value: "6"
        - name: SETTING_7
          value: "7"
        image: example.com/web:1
        name: main
        ports:
        - containerPort: 8080
        resources:
          requests:
            cpu: 100m
            memory: 64Mi
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    kapp.k14s.io/change-rule: upsert after upserting web
  labels:
    team: shop
  name: smoke-1
spec:
  template:
    spec:
      containers:
      - image: example.com/task:1
        name: main
      restartPolicy: Never
