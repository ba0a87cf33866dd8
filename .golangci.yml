version: "2"

run:
  build-tags: [slow]

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports point down: cmd, appliance, then node, gateway, hw and updates, then internal.
        node:
          files: ["${base-path}/node/**"]
          deny:
            - &appliance { pkg: unseenet-box/appliance, desc: imports point down }
            - &gateway { pkg: unseenet-box/gateway, desc: only the appliance joins the parts }
            - &hw { pkg: unseenet-box/hw, desc: only the appliance joins the parts }
            - &updates { pkg: unseenet-box/updates, desc: only the appliance joins the parts }
        gateway:
          files: ["${base-path}/gateway/**", "!${base-path}/gateway/internal/home/hometest/**"] # that gives tests a real node
          deny:
            - &node { pkg: unseenet-box/node, desc: only the appliance joins the parts }
            - *appliance
            - *hw
            - *updates
        hw:
          files: ["${base-path}/hw/**"]
          deny: [*appliance, *node, *gateway, *updates]
        updates:
          files: ["${base-path}/updates/**"]
          deny: [*appliance, *node, *gateway, *hw]
        internal:
          files:
            - "${base-path}/internal/**"
            # These give a whole box a fake board.
            - "!${base-path}/internal/interop/browser/**"
            - "!${base-path}/internal/interop/tor/updates_test.go"
          deny: [*appliance, *node, *gateway, *hw, *updates]
        nostr:
          files: ["!${base-path}/internal/nostrevent/**", "!${base-path}/internal/interop/**", "!$test"]
          deny:
            - { pkg: github.com/nbd-wtf/go-nostr, desc: its repository is archived so it stays behind internal/nostrevent }
        formats:
          files:
            - "${base-path}/internal/{article,blob,canon,emoji,gatewayed,hierarchy,inbox,keys,manifest,marks,nostrevent,postage,ripen,share,state,tags,tomlfile,torconf,vault,wildmat}/**"
            - "!$test"
          deny:
            - { pkg: os, desc: format packages do no I/O }
            - { pkg: net$, desc: format packages do no I/O }
            - { pkg: net/http, desc: format packages do no I/O }
            - { pkg: log, desc: format packages do no I/O }
            - { pkg: syscall, desc: format packages do no I/O }
            - { pkg: golang.org/x/sys/unix, desc: format packages do no I/O }
            - { pkg: unseenet-box/internal/machine, desc: format packages do no I/O }
            - { pkg: unseenet-box/internal/onntp, desc: format packages do no I/O }
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
