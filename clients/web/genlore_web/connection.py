"""The console's one client. It is created with `open_named_files=False`."""

from genlore import AsyncClient

_client: AsyncClient


def set_client(client: AsyncClient) -> None:
    global _client
    _client = client
    client.prefetch_results = False  # a run's table can have millions of rows


def get_client() -> AsyncClient:
    return _client
