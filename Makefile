# Go and make are all that build, test, demo, cluster and bench need.

.PHONY: build plugin webhook unit test race lint demo cluster cluster-stop soak fuzz bench bench-webhook docs pictures clean help testcluster

TESTCLUSTER := bin/testcluster
CLUSTER_DIR ?= bin/cluster
FUZZ_TIME ?= 2m
# The cache cannot tell that an end-to-end test depends on the binary that it builds.
GO_TEST := go test -count=1 -timeout 90m

build: plugin webhook ## Build bin/kubectl-kapp and bin/kapp-webhook

include krew/packaging.mk

plugin:
	go build -ldflags '$(LDFLAGS)' -o bin/kubectl-kapp ./plugin/cmd/kubectl-kapp

webhook:
	go build -ldflags '$(LDFLAGS)' -o bin/kapp-webhook ./webhook/cmd/kapp-webhook

# Fetching or building the control plane is slow the first time, so it is done before any test's clock starts.
testcluster:
	@go build -o $(TESTCLUSTER) ./shared/testcluster/cmd/testcluster
	@$(TESTCLUSTER) install >/dev/null

# Left out are the e2e packages, shared/testcluster, and every package whose tests import that.
unit: ## Run the tests that need no cluster
	@packages=$$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.TestImports}} {{.XTestImports}}{{end}}' ./...) && \
		$(GO_TEST) $(TEST_FLAGS) $$(echo "$$packages" | awk '$$1 !~ /\/e2e$$/ && !/\/shared\/testcluster/ { print $$1 }')

test: testcluster ## Run every test
	$(GO_TEST) $(TEST_FLAGS) ./...

race: testcluster ## Run every test, and the binaries, under the race detector
	$(GO_TEST) -race $(TEST_FLAGS) ./...

soak: testcluster ## Break every request of a deploy in every way, and run 200 sequences of commands
	KAPP_SOAK=all $(GO_TEST) -timeout 12h -run '^TestSoak' $(TEST_FLAGS) ./plugin/e2e

fuzz: ## Run each fuzz target for FUZZ_TIME
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' plugin shared webhook | while IFS=': ' read -r file _ name; do \
		echo "$$name in $$file"; \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 10x "./$$(dirname "$$file")" </dev/null || exit; \
	done

lint: ## Run golangci-lint
	golangci-lint run ./...

demo: build testcluster ## Deploy an example on a throwaway cluster
	@PATH="$(CURDIR)/bin:$$PATH" $(TESTCLUSTER) run sh manifests/examples/demo.sh

cluster: testcluster ## Leave a cluster running, and print its kubeconfig's path
	@$(TESTCLUSTER) start $(CLUSTER_DIR)

cluster-stop: ## Stop that cluster
	@go run ./shared/testcluster/cmd/testcluster stop $(CLUSTER_DIR)

bench: plugin ## Time the plugin against the floor and its peers, then the webhook; BENCH_FLAGS=-h lists the plugin's options
	go build -o bin/bench/ ./plugin/bench/cmd/...
	bin/bench/bench -plugin bin/kubectl-kapp -json bin/bench/results.json -chart bin/bench/chart.svg $(BENCH_FLAGS); status=$$?; \
		$(if $(BENCH_FLAGS),true,$(MAKE) bench-webhook) && exit $$status

bench-webhook: testcluster ## Measure the webhook's reviews and memory, and fail if it misses a target
	$(GO_TEST) -run '^$$' -bench Reviews -benchtime 2000x ./webhook/e2e

docs: ## Regenerate the generated pages
	go generate ./...

pictures: plugin testcluster ## Redraw the README's pictures from real runs; needs chromium
	@PATH="$(CURDIR)/bin:$$PATH" KAPP_TEST_CLUSTER= $(TESTCLUSTER) run go run ./plugin/e2e/pictures

clean: cluster-stop ## Remove what was built
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)
