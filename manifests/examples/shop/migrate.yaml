# Runs once the database is ready. With generateName each run is a new Job,
# and on-change starts one only when this manifest changes or the last one failed.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: migrate-
  annotations:
    kapp.k14s.io/generate: on-change
    kapp.k14s.io/change-group: shop.example.com/migrations
    kapp.k14s.io/change-rule: upsert after upserting shop.example.com/database
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: migrate
        image: postgres:17
        command: [psql, --host=db, --username=postgres, "--command=create table if not exists orders (id serial)"]
        env:
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              name: db
              key: POSTGRES_PASSWORD
