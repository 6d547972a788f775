"""`AsyncClient`, which runs the methods of a `Client` in worker threads."""

import asyncio
import inspect
import os
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial, wraps
from itertools import islice
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import grpc

from genlore._client_handle import ClientHandle
from genlore._worker_threads import WorkerThreads, bind_to_loop, is_on_event_loop
from genlore.client import Client
from genlore.errors import ConstraintsNotMet, GenloreError

Params = ParamSpec("Params")
Result = TypeVar("Result")
Entry = TypeVar("Entry")

_ENTRIES_PER_FETCH = 200
_CALLBACK_PREFIX = "on_"


class _WorkerHandle(ClientHandle):
    """Refuses a call that a returned object would make on the event loop."""

    def connect(self) -> Any:
        if is_on_event_loop():
            raise GenloreError(
                "this result has not been fetched, and fetching it would block the event loop; "
                "use `await client.get_run(run)`, or `await asyncio.to_thread(run.to_pandas)`",
                grpc.StatusCode.FAILED_PRECONDITION,
            )
        return super().connect()


class _WorkerClient(Client):
    def _get_handle(self) -> ClientHandle:
        return _WorkerHandle(self, self.kb_path)


class AsyncListing(AsyncIterator[Entry]):
    """The entries of a list, for `async for`. Pages are fetched on demand."""

    def __init__(self, client: "AsyncClient", open_listing: Callable[[Client], Iterator[Entry]]) -> None:
        self._client = client
        self._open_listing = open_listing
        self._listing: Any = None
        self._entries: deque[Entry] = deque()

    async def __anext__(self) -> Entry:
        if not self._entries:
            self._entries += await self._read_listing(
                lambda entries: list(islice(entries, _ENTRIES_PER_FETCH))
            )
        if not self._entries:
            raise StopAsyncIteration
        return self._entries.popleft()

    async def to_arrow(self) -> Any:
        """Fetch all entries as a table. Like the other conversions, it consumes none."""
        return await self._read_listing(lambda listing: listing.to_arrow())

    async def to_pandas(self) -> Any:
        return await self._read_listing(lambda listing: listing.to_pandas())

    async def to_polars(self) -> Any:
        return await self._read_listing(lambda listing: listing.to_polars())

    async def _read_listing(self, read: Callable[[Any], Result]) -> Result:
        def open_and_read(client: Client) -> Result:
            if self._listing is None:
                self._listing = self._open_listing(client)
            return read(self._listing)

        return await self._client._run_call(open_and_read)


def _wrap_call(
    method: Callable[Concatenate[Client, Params], Result],
) -> Callable[Concatenate["AsyncClient", Params], Coroutine[Any, Any, Result]]:
    """Return `method` as a coroutine function, with its `on_...` arguments called on the event loop."""

    @wraps(method)
    async def call_method(self: "AsyncClient", /, *args: Params.args, **kwargs: Params.kwargs) -> Result:
        bound = inspect.signature(method).bind(self, *args, **kwargs)
        for name, argument in bound.arguments.items():
            if name.startswith(_CALLBACK_PREFIX) and argument is not None:
                bound.arguments[name] = bind_to_loop(argument)

        def invoke_method(client: Client) -> Result:
            return method(client, *bound.args[1:], **bound.kwargs)

        def call_and_prefetch(client: Client) -> Result:
            try:
                return _prefetch_result(invoke_method(client))
            except ConstraintsNotMet as error:
                _prefetch_result(error.run)
                raise

        return await self._run_call(call_and_prefetch if self.prefetch_results else invoke_method)

    return call_method


def _prefetch_result(result: Result) -> Result:
    """Fetch what the result would otherwise fetch on first use, on the event loop."""
    for part in result if isinstance(result, tuple) else [result]:
        if prefetch := getattr(type(part), "_prefetch", None):
            with suppress(GenloreError):  # the call itself succeeded
                prefetch(part)
    return result


def _wrap_listing(
    method: Callable[Concatenate[Client, Params], Iterator[Entry]],
) -> Callable[Concatenate["AsyncClient", Params], AsyncListing[Entry]]:
    @wraps(method)
    def list_entries(
        self: "AsyncClient", /, *args: Params.args, **kwargs: Params.kwargs
    ) -> AsyncListing[Entry]:
        return AsyncListing(self, lambda client: method(client, *args, **kwargs))

    return list_entries


class AsyncClient:
    """The methods of `Client` as coroutines, or as async iterators where they return iterators.

    Cancelling a task cancels its call, as Ctrl-C does with a `Client`.
    """

    prefetch_results = True
    """Whether a run arrives with its table. If not, convert it in a thread, with `asyncio.to_thread`."""

    def __init__(
        self,
        address: str,
        *,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        tls: bool | None = None,
        retry_seconds: float = 15,
        open_named_files: bool = True,
    ) -> None:
        """The arguments are those of `Client`."""
        self._threads = WorkerThreads()
        self._client: Future[Client] = Future()
        self._client.set_result(
            _WorkerClient(
                address,
                token=token,
                ca=ca,
                tls=tls,
                retry_seconds=retry_seconds,
                open_named_files=open_named_files,
            )
        )

    @classmethod
    def local(
        cls,
        kb: str | os.PathLike[str] = "genlore.db",
        *,
        scheduler: str | None = None,
        open_named_files: bool = True,
    ) -> Self:
        """Embed the service, as `Client.local` does. It starts in the background, and calls wait for it."""
        client = cls.__new__(cls)
        client._threads = WorkerThreads()
        client._client = client._threads.start_call(
            partial(_WorkerClient.local, kb, scheduler=scheduler, open_named_files=open_named_files)
        )
        return client

    @property
    def address(self) -> str:
        return self._get_started_client().address

    @property
    def kb_path(self) -> Path | None:
        """The knowledge base of an embedded server."""
        return self._get_started_client().kb_path

    def _get_started_client(self) -> Client:
        if not self._client.done():
            raise GenloreError("the embedded server has not started yet; await the client first")
        return self._client.result()

    async def _run_call(self, call: Callable[[Client], Result]) -> Result:
        return await self._threads.run_call(lambda: call(self._client.result()))

    async def close(self) -> None:
        """Close the connection and stop an embedded server. This finishes even if the task is cancelled."""

        def close_client() -> None:
            if self._client.exception() is None:
                self._client.result().close()

        # The calls in progress may occupy every worker thread.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, close_client))

    async def __aenter__(self) -> Self:
        try:
            await self._run_call(lambda client: None)
        except asyncio.CancelledError:
            await self.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    add_rules = _wrap_call(Client.add_rules)
    apply_rules = _wrap_call(Client.apply_rules)
    approve_rule = _wrap_call(Client.approve_rule)
    assign = _wrap_call(Client.assign)
    backup = _wrap_call(Client.backup)
    cancel = _wrap_call(Client.cancel)
    check = _wrap_call(Client.check)
    delete_collection = _wrap_call(Client.delete_collection)
    delete_rule = _wrap_call(Client.delete_rule)
    delete_run = _wrap_call(Client.delete_run)
    describe = _wrap_call(Client.describe)
    diff_runs = _wrap_call(Client.diff_runs)
    draft_spec = _wrap_call(Client.draft_spec)
    erase = _wrap_call(Client.erase)
    evaluate_moves = _wrap_call(Client.evaluate_moves)
    explain = _wrap_call(Client.explain)
    export = _wrap_call(Client.export)
    export_predictions = _wrap_call(Client.export_predictions)
    export_rules = _wrap_call(Client.export_rules)
    get_roster = _wrap_call(Client.get_roster)
    get_rule_history = _wrap_call(Client.get_rule_history)
    get_run = _wrap_call(Client.get_run)
    get_solution = _wrap_call(Client.get_solution)
    import_grouping = _wrap_call(Client.import_grouping)
    list_audit_records = _wrap_listing(Client.list_audit_records)
    list_collections = _wrap_call(Client.list_collections)
    list_groupings = _wrap_listing(Client.list_groupings)
    list_rules = _wrap_listing(Client.list_rules)
    list_run_files = _wrap_call(Client.list_run_files)
    list_runs = _wrap_listing(Client.list_runs)
    list_versions = _wrap_call(Client.list_versions)
    mine_rules = _wrap_call(Client.mine_rules)
    optimize = _wrap_call(Client.optimize)
    preview_tables = _wrap_call(Client.preview_tables)
    prov_json = _wrap_call(Client.prov_json)
    provenance = _wrap_call(Client.provenance)
    prune = _wrap_call(Client.prune)
    publish = _wrap_call(Client.publish)
    recheck_rules = _wrap_call(Client.recheck_rules)
    reject_rule = _wrap_call(Client.reject_rule)
    reoptimize = _wrap_call(Client.reoptimize)
    repair = _wrap_call(Client.repair)
    replay = _wrap_call(Client.replay)
    run_experiment = _wrap_call(Client.run_experiment)
    save_moves = _wrap_call(Client.save_moves)
    score = _wrap_call(Client.score)
    spec_schema = _wrap_call(Client.spec_schema)
    start = _wrap_call(Client.start)
    upload = _wrap_call(Client.upload)
    verify_database = _wrap_call(Client.verify_database)
    wait = _wrap_call(Client.wait)
    watch = _wrap_call(Client.watch)
    withdraw = _wrap_call(Client.withdraw)
    write_predictions = _wrap_call(Client.write_predictions)
    write_rules = _wrap_call(Client.write_rules)
    write_run = _wrap_call(Client.write_run)
