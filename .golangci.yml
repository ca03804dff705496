version: "2"
run:
  timeout: 20m
  build-tags: [vm]
linters:
  default: none
  enable: [errcheck, errorlint, gochecknoinits, govet, ineffassign, misspell, nilerr, revive, staticcheck, unparam, unused]
  exclusions:
    # Closing what was only read, and printing to a terminal, cannot fail in a way that matters.
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
