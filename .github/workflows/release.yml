name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Check the tag against the version
        run: |
          version=$(jq -r .version package.json)
          [ "$GITHUB_REF_NAME" = "v$version" ] || { echo "package.json says $version" >&2; exit 1; }
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}:$version" >>"$GITHUB_ENV"
      - run: .ci/run
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          file: infra/Dockerfile
          platforms: linux/amd64,linux/arm64
          tags: ${{ env.IMAGE }}
          push: true
      - name: Publish the chart and the command, with that image as their default
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sed -i "s|^image: .*|image: $IMAGE|" infra/chart/values.yaml
          infra/toolchain/run helm package infra/chart --destination dist/chart
          infra/toolchain/run helm push dist/chart/*.tgz "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          infra/toolchain/run npm pack
          gh release create "$GITHUB_REF_NAME" --generate-notes ashore-*.tgz
