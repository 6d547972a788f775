"""The client. Each mixin has the methods for one subject."""

import atexit
import os
from collections.abc import Callable
from pathlib import Path
from typing import Self

from genlore import _fork_safety
from genlore._admin import AdminMixin
from genlore._curation import CurationMixin
from genlore._edits import EditsMixin
from genlore._experiments import ExperimentsMixin
from genlore._groupings import GroupingsMixin
from genlore._operations import OperationsMixin
from genlore._scaffold import ScaffoldMixin
from genlore._verification import VerificationMixin
from genlore.clusters import ClustersMixin
from genlore.errors import DataLossError, GenloreError
from genlore.rules import RulesMixin


class Client(
    GroupingsMixin,
    EditsMixin,
    RulesMixin,
    CurationMixin,
    ClustersMixin,
    ExperimentsMixin,
    ScaffoldMixin,
    AdminMixin,
    OperationsMixin,
    VerificationMixin,
):
    """`Client("127.0.0.1:50051")` talks to `genlore serve`; `Client.local(FILE)` needs no server."""

    _stop_server: Callable[[], None] | None = None

    @classmethod
    def local(
        cls,
        kb: str | os.PathLike[str] = "genlore.db",
        *,
        scheduler: str | None = None,
        open_named_files: bool = True,
    ) -> Self:
        """Embed the service in this process, on the knowledge base in `kb`. It opens no TCP port."""
        _fork_safety.register_embedded_server()
        from genlore_server.embedded import EmbeddedServer
        from genlore_server.errors import CorruptOnStartError, StartupError

        try:
            server = EmbeddedServer(Path(kb), scheduler)
        except CorruptOnStartError as error:
            raise DataLossError(str(error)) from None
        except StartupError as error:
            raise GenloreError(str(error)) from None
        client = cls(server.address, token="", tls=False, open_named_files=open_named_files)
        client._stop_server = server.close
        client.kb_path = Path(kb).resolve()
        atexit.register(client.close)
        return client

    def close(self) -> None:
        super().close()
        if (stop := self._stop_server) and self._process_id == os.getpid():
            self._stop_server = None
            atexit.unregister(self.close)
            stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
