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
      # The test cluster's servers and the linter take minutes to build.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kubectl-kapp*
          key: tools-${{ runner.os }}-${{ hashFiles('shared/testcluster/**', '.ci/run') }}
      - run: .ci/run
