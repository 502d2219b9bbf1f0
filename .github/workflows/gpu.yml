# Pull requests do not start this job, since it runs on a machine of our own.
name: GPU

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: cuda with the driver ${{ matrix.driver }}
    runs-on: [self-hosted, linux, gpu]
    strategy:
      fail-fast: false
      matrix:
        include:
          - { driver: loaded at run time }
          - { driver: linked, tags: cuda }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      # Naming the backend makes a missing device a failure.
      - run: go run -tags=${{ matrix.tags }} ./cmd/kbench check --backend cuda
      - run: go test -tags=${{ matrix.tags }} ./...
