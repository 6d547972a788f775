"""The content hashes of specs and datasets."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np

from genlore_core.kernels.arrays import Array
from genlore_kb.errors import CorruptValueError

HASH_LENGTH = 32


def hash_spec(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:HASH_LENGTH]


def check_spec_hash(spec: int, text: object, expected_hash: str) -> None:
    """Raise `CorruptValueError` unless the stored `text` has `expected_hash`."""
    if not isinstance(text, str) or hash_spec(text) != expected_hash:
        raise CorruptValueError(f"spec {spec} does not match its hash")


def hash_dataset(table_metadata: str, columns: Iterable[tuple[str, Mapping[str, Array]]]) -> str:
    """Hash the metadata and each column's metadata and arrays. The result is the public dataset id."""
    digest = hashlib.sha256(table_metadata.encode())
    for column_metadata, arrays in columns:
        digest.update(column_metadata.encode())
        for name, array in arrays.items():
            digest.update(f"{name}{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:HASH_LENGTH]
