version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [errorlint, misspell, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
