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
    # Without such a machine the job would sit in the queue, so a push starts it
    # only where the repository variable GPU_RUNNER is true.
    if: github.event_name == 'workflow_dispatch' || vars.GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    strategy:
      fail-fast: false
      matrix:
        include:
          - { driver: loaded at run time }
          - { driver: linked, tags: cuda }
    env:
      GOFLAGS: -tags=${{ matrix.tags }}
      MERCER_REQUIRE: cuda # a missing device fails rather than skips
      CGO_CFLAGS: >-
        -O2 -Wno-deprecated-declarations -I/usr/local/cuda/include
        -include ${{ github.workspace }}/accel/cuda/cuda13.h
      CGO_LDFLAGS: -L/usr/local/cuda/lib64/stubs
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: go run -buildvcs=true ./cmd/kbench check --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash # which fails if any part of a pipe does
      - run: go test ./...
      - name: compute-sanitizer
        run: |
          go test -c -o cuda.test ./accel/cuda
          for tool in memcheck racecheck synccheck; do
            /usr/local/cuda/bin/compute-sanitizer --tool "$tool" --error-exitcode 1 \
              ./cuda.test -test.short -test.run Conformance
          done
