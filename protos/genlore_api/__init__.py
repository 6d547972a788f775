"""The `genlore.v1` gRPC API: the .proto files, and the code that `make protos` generates from them."""
