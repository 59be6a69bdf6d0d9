name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      TAG: ${{ github.ref_name }}
      IMAGE: ghcr.io/kubectlkapp/kapp-webhook
      PRERELEASE: ${{ contains(github.ref_name, '-') }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - name: Build the archives and images
        run: make dist image VERSION="${TAG#v}" IMAGE_PLATFORMS="linux/amd64 linux/arm64"
      - name: Install the tools
        run: |
          go install sigs.k8s.io/krew/cmd/krew@v0.4.3
          go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
      - name: Install the archive with krew
        env:
          KREW_ROOT: ${{ runner.temp }}/krew
        run: |
          krew install --manifest dist/kapp.yaml --archive "dist/kubectl-kapp_${TAG#v}_linux_amd64.tar.gz"
          "$KREW_ROOT/bin/kubectl-kapp" version | grep -F "kubectl-kapp version ${TAG#v}"
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          echo "$TOKEN" | crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          for arch in amd64 arm64; do
            mkdir "$RUNNER_TEMP/$arch"
            tar -xf "dist/kapp-webhook_${TAG#v}_linux_$arch.tar" -C "$RUNNER_TEMP/$arch"
            crane push "$RUNNER_TEMP/$arch" "$IMAGE:$TAG-$arch"
          done
          crane index append --manifest "$IMAGE:$TAG-amd64" --manifest "$IMAGE:$TAG-arm64" --tag "$IMAGE:$TAG"
          "$PRERELEASE" || crane tag "$IMAGE:$TAG" latest
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$TAG" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes --prerelease="$PRERELEASE"
          dist/kubectl-kapp_* dist/checksums.txt dist/kapp.yaml
