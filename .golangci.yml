version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down the table in docs/architecture.md, never up.
    depguard:
      rules:
        core:
          files: ["**/core/**", "**/executioncontext/**", "!$test"]
          deny:
            - {pkg: github.com/millrace/millrace/repository}
            - {pkg: github.com/millrace/millrace/plugins}
            - {pkg: github.com/redis}
            - {pkg: github.com/jackc}
            - {pkg: modernc.org}
            - {pkg: google.golang.org/grpc}
        below-scaling:
          files: ["**/core/**", "**/executioncontext/**", "**/repository/**", "**/plugins/**", "!$test", "!**/examples/**"]
          deny:
            - {pkg: github.com/millrace/millrace/partition}
            - {pkg: github.com/millrace/millrace/multithread}
            - {pkg: github.com/millrace/millrace/handler}
            - {pkg: github.com/millrace/millrace/remotechunk}
        below-jobspec:
          files: ["!**/cli/**", "!**/cmd/**", "!**/jobspec/**", "!**/examples/**", "!**/bench/**", "!**/internal/api/**", "!**/internal/service/**", "!**/internal/e2e/**", "!**/internal/conformance/**", "!$test"]
          deny:
            - {pkg: github.com/millrace/millrace/jobspec}
            - {pkg: github.com/millrace/millrace/cli}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
