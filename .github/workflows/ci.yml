name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Naming a backend makes its absence a failure.
  test:
    name: ${{ matrix.backend }} on ${{ matrix.os }}, without real data
    runs-on: ${{ matrix.os }}
    env:
      MERCER_REQUIRE: ${{ matrix.backend }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { backend: generic, os: ubuntu-latest, tags: purego }
          - { backend: avx2, os: ubuntu-latest }
          - { backend: avx2, os: windows-latest }
          - { backend: neon, os: ubuntu-24.04-arm }
          - { backend: neon, os: macos-latest }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - name: Say that the tests on real data are skipped
        shell: bash
        env:
          NOTICE: >-
            The public data sets are not in the repository, so this job skips every test that reads them,
            such as the comparisons with LIBSVM's answers. To run those, set MERCER_DATA to their folder and run .ci/run.
        run: |
          echo "::notice title=No real data::$NOTICE"
          echo "$NOTICE" >>"$GITHUB_STEP_SUMMARY"
      - name: go test, without the tests on real data
        run: go test -tags=${{ matrix.tags }} ./...
      - name: Check every backend that this machine has
        if: ${{ !cancelled() }}
        shell: bash
        run: go run -buildvcs=true -tags=${{ matrix.tags }} ./cmd/kbench check -o matrix.md -o matrix.json -o matrix.xml
      - name: Show the matrix
        if: ${{ !cancelled() }}
        shell: bash
        run: cat matrix.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: matrix-${{ matrix.backend }}-${{ matrix.os }}
          path: matrix.*

  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        command:
          - make lint
          - make generated
          - make api-check
          - make race
          - make cross
          - make arm64
          - sudo env "PATH=$PATH" make mpi-test # as root, which may make a network of its own
          - make dist
          - make python-test
          - bash .ci/cuda
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v3
      - if: matrix.command == 'make arm64'
        run: sudo apt-get update && sudo apt-get install --yes qemu-user
      - if: contains(matrix.command, 'mpi-test')
        run: sudo apt-get update && sudo apt-get install --yes libopenmpi-dev openmpi-bin
      - run: ${{ matrix.command }}
