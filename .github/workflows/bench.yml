name: Benchmarks

on: pull_request

permissions:
  contents: read

jobs:
  # Both commits take turns on one runner, so its speed does not matter.
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      MERCER_REQUIRE: avx2
    steps:
      # A pull request is checked out as its merge, whose first parent is the base.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: make bench-gate BASE=HEAD^1 ARGS='--samples bin/gate -o bin/gate/verdict.md -o bin/gate/verdict.json'
      - name: Show the verdict
        if: ${{ !cancelled() && hashFiles('bin/gate/verdict.md') != '' }}
        run: cat bin/gate/verdict.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: bin/gate
