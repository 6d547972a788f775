"""The genlore client.

with Client.local("school.db") as client:  # or Client("127.0.0.1:50051")
    run = client.optimize("teams.yaml", seed=1)
    print(run.score, run.groups)
"""

from genlore._edits import Move
from genlore._memory_file import MemoryFile
from genlore._specs import decode_spec, list_spec_files
from genlore._tables import read_sqlite
from genlore.async_client import AsyncClient
from genlore.client import Client
from genlore.errors import ConstraintsNotMet, DataLossError, GenloreError, InvalidInput, NotFound
from genlore.run import Run

__all__ = [
    "AsyncClient",
    "Client",
    "ConstraintsNotMet",
    "DataLossError",
    "GenloreError",
    "InvalidInput",
    "MemoryFile",
    "Move",
    "NotFound",
    "Run",
    "decode_spec",
    "list_spec_files",
    "read_sqlite",
]
