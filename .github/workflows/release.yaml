# On a tag such as v0.2.0, publishes REGISTRY/OWNER/kube-vitals and the chart REGISTRY/OWNER/charts/kube-vitals.
# REGISTRY is a variable of the repository. GitHub's own registry needs no secret; for another, set the secrets
# REGISTRY_USER and REGISTRY_PASSWORD.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read
  packages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4

      - name: Package the chart, with the published image as its default
        id: package
        run: |
          version=${GITHUB_REF_NAME#v}
          prefix=${REGISTRY:?set the repository variable REGISTRY}/${GITHUB_REPOSITORY_OWNER,,}
          for key in version appVersion; do
            grep -Fqx "$key: $version" deploy/chart/Chart.yaml || { echo "Chart.yaml's $key is not $version" >&2; exit 1; }
          done
          sed -i "s|^  repository: kube-vitals$|  repository: $prefix/kube-vitals|" deploy/chart/values.yaml
          helm package deploy/chart
          printf 'version=%s\nprefix=%s\n' "$version" "$prefix" >> "$GITHUB_OUTPUT"

      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      # Helm reads Docker's login too.
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}

      - name: Publish the image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.package.outputs.prefix }}/kube-vitals:${{ steps.package.outputs.version }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ steps.package.outputs.version }}

      # Last, so that no published chart names a missing image.
      - name: Publish the chart
        env:
          PREFIX: ${{ steps.package.outputs.prefix }}
        run: helm push kube-vitals-*.tgz "oci://$PREFIX/charts"
