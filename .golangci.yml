version: "2"

run:
  build-tags: [interop, faults]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*os.File).Close # of a file that was only read; writes go through storage.Writer
        - (*archive/zip.ReadCloser).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-return
        - name: error-strings
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
    # Imports run cmd/bobbin → apps → mapreduce → jobclient → internal/driver → appmaster → the rest of internal.
    depguard:
      rules:
        apps-use-the-public-sdk:
          files: ["**/apps/**", "**/examples/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/internal
        sdk:
          files: ["**/mapreduce/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/apps
        jobclient:
          files: ["**/jobclient/**", "!$test"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/apps
            - pkg: github.com/bobbin-mr/bobbin/mapreduce
        below-the-client:
          files: ["**/appmaster/**", "**/internal/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/apps
            - pkg: github.com/bobbin-mr/bobbin/mapreduce
            - pkg: github.com/bobbin-mr/bobbin/jobclient
        below-the-driver:
          files: ["**/appmaster/**", "**/internal/**", "**/resourcemanager/**", "**/nodemanager/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/internal/driver
        internal:
          files: ["**/internal/**", "!**/internal/driver/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/appmaster
        below-the-engine:
          files: ["**/internal/{storage,conf,shuffle,input,commit}/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/internal/engine
        daemons:
          files: ["**/resourcemanager/**", "**/nodemanager/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/apps
            - pkg: github.com/bobbin-mr/bobbin/mapreduce
            - pkg: github.com/bobbin-mr/bobbin/jobclient
            - pkg: github.com/bobbin-mr/bobbin/appmaster
            - pkg: github.com/bobbin-mr/bobbin/internal/engine
        only-the-command-and-the-resource-manager-know-it:
          files: ["!**/resourcemanager/**", "!**/cmd/**", "!**/test/simulation/**", "!**/bench/scale.go"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/resourcemanager
            - pkg: github.com/hashicorp/raft
        only-the-command-and-the-node-manager-know-it:
          files: ["!**/nodemanager/**", "!**/cmd/**"]
          deny:
            - pkg: github.com/bobbin-mr/bobbin/nodemanager
        pure-cores:
          files: ["**/appmaster/tracker/**", "**/resourcemanager/{state,scheduler}/**", "!$test"]
          deny:
            - pkg: os
            - pkg: net
            - pkg: sync
            - pkg: context

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
