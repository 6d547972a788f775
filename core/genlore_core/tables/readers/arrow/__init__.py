"""Readers for Parquet and Arrow IPC files. Only `formats` can be imported without loading pyarrow.

`reader` is the entry point. `batches` validates and bounds the data, which `process` unpacks if it is
compressed, and `columns` converts the types.
"""
