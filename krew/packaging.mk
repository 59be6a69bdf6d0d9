# Installing and releasing. Included by the Makefile.

ifeq ($(origin VERSION),undefined)
VERSION := $(shell sh krew/version.sh)
endif
LDFLAGS := -X github.com/kubectlkapp/kubectl-kapp/shared/version.linked=$(VERSION)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
IMAGE_PLATFORMS ?= linux/$(shell go env GOARCH)
# Where "go install" puts programs.
BINDIR ?= $(or $(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin)
PACK = go run ./krew -version '$(VERSION)' -ldflags '$(LDFLAGS)'

.PHONY: install cross dist image

install: ## Install the plugin and its completion shim in BINDIR (default: where go install does)
	mkdir -p '$(BINDIR)'
	go build -ldflags '$(LDFLAGS)' -o '$(BINDIR)/' ./plugin/cmd/kubectl-kapp
	install -m 755 krew/kubectl_complete-kapp '$(BINDIR)/'

# The tests already build for this machine. Nothing runs these binaries, so they are not optimised, which saves compile time.
cross: ## Check that both binaries compile and link for every other platform in PLATFORMS
	@for platform in $(filter-out $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH),$(PLATFORMS)); do \
		echo "building for $$platform"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' \
			./plugin/cmd/kubectl-kapp ./webhook/cmd/kapp-webhook || exit; \
	done

dist: ## Write release archives, checksums and the krew manifest to dist/ (PLATFORMS=linux/amd64 limits it)
	$(PACK) -platforms '$(PLATFORMS)' dist

image: ## Write the webhook's OCI image to dist/, without Docker
	$(PACK) -platforms '$(IMAGE_PLATFORMS)' image
