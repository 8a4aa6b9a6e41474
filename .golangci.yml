version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam

  exclusions:
    paths:
      - ^gen/
    presets:
      - std-error-handling

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point down this list. Tests may import upward.
    #
    #   cmd
    #   service, client
    #   service/internal/feeds
    #   service/internal/jetstream
    #   service/internal/cluster
    #   service/internal/upstream
    #   service/internal/catalog
    #   service/internal/state
    #   service/internal/blocks
    #   service/internal/query
    #   service/internal/model
    #   service/internal/access, clock, records, chunks, flow, budget, fault
    #   internal
    #   storage
    #   summaries
    #   gen
    #
    # A pkg is a prefix, unless it ends in $.
    depguard:
      rules:
        bbolt:
          files: ["$all", "!${config-path}/storage/**"]
          deny:
            - pkg: go.etcd.io/bbolt
              desc: only package storage imports bbolt
        promql:
          files: ["$all", "!${config-path}/cmd/summaryd/internal/promapi/**", "!$test"]
          deny:
            - pkg: github.com/prometheus/prometheus
              desc: only package promapi imports the engine, whose API is not stable
        below-commands:
          files: ["${config-path}/{service,client,internal,storage,summaries}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/cmd
              desc: imports point down
        test-helpers:
          files: ["${config-path}/{cmd,service,client,internal}/**", "!${config-path}/internal/*test/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/internal/certtest
              desc: it is for tests
            - pkg: github.com/summaryd/summaryd/internal/natstest
              desc: it is for tests
            - pkg: github.com/summaryd/summaryd/internal/servertest
              desc: it is for tests
        client:
          files: ["${config-path}/client/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service
              desc: a program that records must not link the server
            - pkg: github.com/summaryd/summaryd/storage
              desc: a program that records must not link the server
        below-client:
          files: ["${config-path}/{service,internal,storage,summaries}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/client
              desc: imports point down
        below-feeds:
          files: ["${config-path}/service/internal/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/feeds
              desc: imports point down
        internal:
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service
              desc: imports point down
        rows:
          files: ["${config-path}/internal/rows/**", "!$test"]
          deny:
            - pkg: os
              desc: rows knows no file
            - pkg: io/fs
              desc: rows knows no file
            - pkg: path/filepath
              desc: rows knows no file
            - pkg: compress
              desc: its callers unpack
            - pkg: github.com/klauspost/compress
              desc: its callers unpack
            - pkg: flag
              desc: rows knows no flag
            - pkg: github.com/spf13
              desc: rows knows no flag
        below-internal:
          files: ["${config-path}/{storage,summaries}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/internal
              desc: imports point down
        below-service:
          files: ["${config-path}/service/internal/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service$
              desc: imports point down
        below-jetstream:
          files: ["${config-path}/service/internal/{cluster,upstream,catalog,state,blocks,query,model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/jetstream
              desc: imports point down
        below-cluster:
          files: ["${config-path}/service/internal/{upstream,catalog,state,blocks,query,model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/cluster
              desc: imports point down
        below-upstream:
          files: ["${config-path}/service/internal/{catalog,state,blocks,query,model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/upstream
              desc: imports point down
        below-catalog:
          files: ["${config-path}/service/internal/{state,blocks,query,model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/catalog
              desc: imports point down
        below-state:
          files: ["${config-path}/service/internal/{blocks,query,model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/state
              desc: imports point down
        below-blocks:
          files: ["${config-path}/service/internal/{query,model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/blocks
              desc: imports point down
        below-query:
          files: ["${config-path}/service/internal/{model,narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/query
              desc: imports point down
        below-model:
          files: ["${config-path}/service/internal/{narrow,access,clock,records,chunks,flow,budget,fault}/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service/internal/model
              desc: imports point down
        storage:
          files: ["${config-path}/storage/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service
              desc: imports point down
            - pkg: github.com/summaryd/summaryd/summaries
              desc: storage knows no kind
            - pkg: github.com/summaryd/summaryd/gen
              desc: storage keeps plain bytes
        summaries:
          files: ["${config-path}/summaries/**", "!$test"]
          deny:
            - pkg: github.com/summaryd/summaryd/service
              desc: imports point down
            - pkg: github.com/summaryd/summaryd/storage
              desc: imports point down
            - pkg: github.com/summaryd/summaryd/gen
              desc: a summary is a plain library
            - pkg: google.golang.org/grpc
              desc: a summary is a plain library
            - pkg: net
              desc: a summary is a plain library
            - pkg: os
              desc: a summary is a plain library

formatters:
  enable:
    - gofmt
    - goimports
  exclusions:
    paths:
      - ^gen/

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
