version: "2"

run:
  timeout: 30m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubectlkapp/kubectl-kapp]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # Where kapp's messages begin with a capital, ours must too.
      - {linters: [staticcheck], text: ST1005}
      - {linters: [revive], text: error-strings}
  settings:
    forbidigo:
      forbid:
        - {pattern: ^context\.TODO$, msg: pass the caller's context}
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down the lists in docs/architecture.md. Tests are held to this too.
    depguard:
      rules:
        shared:
          files:
            - "**/shared/object/**"
            - "**/shared/graph/**"
            - "**/shared/check/**"
            - "**/shared/record/**"
            - "**/shared/version/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/webhook, desc: imports point down}
            - {pkg: k8s.io/client-go/rest, desc: no cluster access}
            - {pkg: k8s.io/client-go/kubernetes$, desc: no cluster access}
            - {pkg: k8s.io/client-go/dynamic, desc: no cluster access}
            - {pkg: k8s.io/client-go/discovery, desc: no cluster access}
        testcluster:
          files:
            - "**/shared/testcluster/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/webhook, desc: imports point down}
        plugin:
          files:
            - "**/plugin/cmd/**"
            - "**/plugin/internal/**"
            - "**/plugin/e2e/**"
            - "**/plugin/bench/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/webhook, desc: the two share only shared/}
        webhook:
          files:
            - "**/webhook/cmd/**"
            - "**/webhook/internal/**"
            - "**/webhook/e2e/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin, desc: the two share only shared/}
        binaries:
          files:
            - "**/plugin/cmd/**"
            - "**/plugin/internal/**"
            - "**/webhook/cmd/**"
            - "**/webhook/internal/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/shared/testcluster, desc: only for tests}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/e2e, desc: only for tests}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/bench, desc: only for tests}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest, desc: only for tests}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/kubetest, desc: only for tests}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest, desc: only for tests}
        view:
          files:
            - "**/plugin/internal/view/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
        project:
          files:
            - "**/plugin/internal/project/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/view, desc: imports point down}
        deploy:
          files:
            - "**/plugin/internal/deploy/**"
            - "**/plugin/internal/inspect/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/view, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/project$, desc: imports point down}
        stages:
          files:
            - "**/plugin/internal/commit/**"
            - "**/plugin/internal/review/**"
            - "**/plugin/internal/propose/**"
            - "**/plugin/internal/gather/**"
            - "**/plugin/internal/input/**"
            - "**/plugin/internal/report/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/view, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/project$, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect, desc: imports point down}
        engine:
          files:
            - "**/plugin/internal/engine/**"
            - "**/plugin/internal/diagnose/**"
            - "**/plugin/internal/lint/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/view, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/project$, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/review, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/input, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/report, desc: imports point down}
        io:
          files:
            - "**/plugin/internal/source/**"
            - "**/plugin/internal/chart/**"
            - "**/plugin/internal/helm/**"
            - "**/plugin/internal/kube/**"
            - "**/plugin/internal/app/**"
            - "**/plugin/internal/preflight/**"
            - "**/plugin/internal/projectfile/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/view, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/project$, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/review, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/input, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/report, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/diagnose, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint, desc: imports point down}
        pure:
          files:
            - "**/plugin/internal/plan/**"
            - "**/plugin/internal/hook/**"
            - "**/plugin/internal/risk/**"
            - "**/plugin/internal/merge/**"
            - "**/plugin/internal/crd/**"
            - "**/plugin/internal/diff/**"
            - "**/plugin/internal/ready/**"
            - "**/plugin/internal/prepare/**"
            - "**/plugin/internal/config/**"
            - "**/plugin/internal/manifest/**"
            - "**/plugin/internal/revision/**"
            - "**/plugin/internal/planfile/**"
            - "**/plugin/internal/rejection/**"
            - "**/plugin/internal/workload/**"
            - "**/plugin/internal/parallel/**"
            - "**/plugin/internal/fold/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/view, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/project$, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/review, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/input, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/report, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/diagnose, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/source, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/helm, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/app, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight, desc: imports point down}
            - {pkg: github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile, desc: imports point down}
            - {pkg: k8s.io/client-go/rest, desc: no cluster access}
            - {pkg: k8s.io/client-go/kubernetes$, desc: no cluster access}
            - {pkg: k8s.io/client-go/dynamic, desc: no cluster access}
            - {pkg: k8s.io/client-go/discovery, desc: no cluster access}
        admit:
          files:
            - "**/webhook/internal/admit/**"
          deny:
            - {pkg: github.com/kubectlkapp/kubectl-kapp/webhook/internal/server, desc: imports point down}
            - {pkg: k8s.io/client-go/rest, desc: no cluster access}
            - {pkg: k8s.io/client-go/kubernetes$, desc: no cluster access}
            - {pkg: k8s.io/client-go/dynamic, desc: no cluster access}
            - {pkg: k8s.io/client-go/discovery, desc: no cluster access}
