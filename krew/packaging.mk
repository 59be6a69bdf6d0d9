# Installing and releasing. Included by the Makefile.

ifeq ($(origin VERSION),undefined)
VERSION := $(shell sh krew/version.sh)
endif
LDFLAGS := -X github.com/kubectlkapp/kubectl-kapp/shared/version.linked=$(VERSION)
