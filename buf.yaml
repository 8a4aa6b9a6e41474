version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENTS
breaking:
  use:
    - FILE
  # Peers state their protocol's version and refuse another, so it may change freely.
  ignore:
    - proto/summary/peer
