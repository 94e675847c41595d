# Builds and tries the packages of each platform. A tag also gets a draft release, which nobody sees
# until a maintainer publishes it.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        # A Linux package needs the glibc that it was built with, so these are the oldest runners.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: pip install uv==0.14.0 pipx==1.21.8
      - run: cargo test --locked --lib
      - run: packaging/build.py
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: ls target/packages/"panewise-${GITHUB_REF_NAME#v}"-*.whl
      - run: packaging/try target/packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: target/packages
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum panewise-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --repo "$GITHUB_REPOSITORY" panewise-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
