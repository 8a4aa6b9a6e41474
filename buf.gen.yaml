version: v2
clean: true
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: cmd/summaryd/internal/gateway/gen
    strategy: all
    opt:
      - paths=source_relative
      - standalone=true
      - grpc_api_configuration=cmd/summaryd/internal/gateway/routes.yaml
  - local: [go, tool, protoc-gen-openapiv2]
    out: cmd/summaryd/internal/gateway/gen
    strategy: all
    types: [summary.v1]
    opt:
      - allow_merge=true
      - merge_file_name=summaryd
      - disable_service_tags=true
      - grpc_api_configuration=cmd/summaryd/internal/gateway/routes.yaml
      - openapi_configuration=cmd/summaryd/internal/gateway/openapi.yaml
