version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    forbidigo:
      forbid:
        - pattern: ^vfs\.NewCrashableMem$
          msg: it can deadlock in a crash; use sqltests/simdisk
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
