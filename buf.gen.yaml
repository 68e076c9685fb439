version: v2
plugins:
  - local: [go, tool, -modfile=tools.mod, protoc-gen-go]
    out: .
    opt: module=github.com/bobbin-mr/bobbin
  - local: [go, tool, -modfile=tools.mod, protoc-gen-connect-go]
    out: .
    opt: [module=github.com/bobbin-mr/bobbin, package_suffix, simple]
