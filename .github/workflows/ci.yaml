name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # The test cluster's servers and the linters take minutes to build.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kubectl-kapp*
          key: tools-${{ runner.os }}-${{ hashFiles('shared/testcluster/**', '.ci/run') }}
      - run: .ci/run

  # The test cluster has no container runtime, so only this job runs the image as a Pod.
  webhook-in-kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    defaults:
      run:
        shell: bash # This sets pipefail.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false # The test job owns the cache's key.
      - name: Load the image into a cluster
        run: |
          make image VERSION=0.0.0-ci
          go install sigs.k8s.io/kind@v0.30.0
          kind create cluster --wait 3m
          kind load image-archive dist/kapp-webhook_0.0.0-ci_linux_amd64.tar
      - name: Install the webhook
        run: |
          kubectl kustomize manifests/webhook | sed 's/kapp-webhook:latest$/kapp-webhook:v0.0.0-ci/' | kubectl apply -f -
          kubectl rollout status -n kapp-system deployment/kapp-webhook --timeout 3m
          # Otherwise the good object would also be admitted by a webhook that is down.
          kubectl patch validatingwebhookconfiguration kapp-webhook --type json \
            -p '[{"op": "replace", "path": "/webhooks/1/failurePolicy", "value": "Fail"}]'
      - name: Deny a bad object and admit a good one
        run: |
          create() {
            kubectl create --dry-run=server -n default -f - 2>&1 <<EOF
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: check, annotations: {$1}}
          EOF
          }
          # The API server takes a moment to see the endpoints and the caBundle.
          for _ in $(seq 30); do
            answer=$(create 'kapp.k14s.io/change-rule: nonsense') || true
            [[ $answer != *'denied the request'* ]] || break
            sleep 2
          done
          echo "$answer"
          [[ $answer == *'denied the request: Malformed change rule'* ]]
          create 'kapp.k14s.io/change-group: example.com/database'
      - if: failure()
        run: kubectl describe pods -n kapp-system; kubectl logs -n kapp-system -l app.kubernetes.io/name=kapp-webhook --tail 100
