channels: [conda-forge]
dependencies:
  - actionlint=1.7.12
  - golangci-lint=2.12.2
  - mypy=2.3.0
  - ruff=0.16.9
  - shellcheck=0.11.0
