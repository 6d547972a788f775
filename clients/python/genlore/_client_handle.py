"""A result's reference to its client, with which it fetches its table on demand."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from genlore.errors import GenloreError


class ClientHandle:
    """It reconnects if the client is closed. A pickle keeps only an embedded server's file, and no token."""

    def __init__(self, client: Any = None, kb_path: Path | None = None) -> None:
        self._client = client
        self._kb_path = kb_path

    def __reduce__(self) -> tuple[Any, ...]:
        return ClientHandle, (None, self._kb_path)

    def __deepcopy__(self, memo: object) -> "ClientHandle":
        return self

    @contextmanager
    def connect(self) -> Iterator[Any]:
        if self._client is not None and not self._client._is_closed:
            yield self._client
        else:
            with closing(self._reconnect()) as client:
                yield client

    def _reconnect(self) -> Any:
        from genlore.client import Client  # it imports this module

        if self._kb_path is not None:
            if not self._kb_path.is_file():
                raise GenloreError(
                    f"the database {self._kb_path} no longer exists; convert results before removing it"
                )
            return Client.local(self._kb_path)
        if self._client is None:
            raise GenloreError("this result has no connection to its server; fetch it again with a client")
        return Client(self._client.address, **self._client._options)
