# Builds the image of a folder that `imgctl init` wrote. Copy this to .github/workflows.
# It has never been run on GitHub.
name: Image

on:
  push:
    branches: [main]
    paths: [profile.yaml, profile.lock]
  workflow_dispatch:

permissions:
  contents: read

env:
  # A lock fits the release that wrote it.
  IMGCTL_VERSION: v0.1.0

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      # Compiled components are what takes long.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/imgctl
          key: imgctl-${{ env.IMGCTL_VERSION }}-${{ hashFiles('profile.lock') }}
          restore-keys: imgctl-
      - run: go install "github.com/imgctl/imgctl/cmd/imgctl@$IMGCTL_VERSION"
      - run: imgctl build --profile profile.yaml --format iso,update -o out
      - run: imgctl cache prune --days 1
      - uses: actions/upload-artifact@v4
        with: {name: image, path: out, compression-level: 0}
