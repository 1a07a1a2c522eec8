version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
