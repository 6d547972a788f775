"""Builds a validated task from a request or from a stored run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from genlore_api.v1 import inputs_pb2
from genlore_core import engine, limits
from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.problem import RunInputs
from genlore_core.spec.loading import DEFAULT_NAME, SpecText
from genlore_core.spec.models import Spec
from genlore_core.tables.loading import list_sources, parse_tables
from genlore_core.tables.sources import Source
from genlore_core.tables.table import Table
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.encodings.base import get_result_handler
from genlore_server.runs.requests.constraint_matching import validate_matches
from genlore_server.runs.requests.sources import build_source, load_dataset
from genlore_server.runs.task import Task, import_numba, load_run_spec

MAX_SEED = 2**63 - 1
MAX_NAME_LENGTH = 200


def parse_spec_message(spec: inputs_pb2.Spec) -> SpecText:
    if (count := len(spec.overrides)) > limits.MAX_OVERRIDES:
        raise InputError(f"spec.overrides must have at most {limits.MAX_OVERRIDES:,} entries, got {count:,}")
    if (length := sum(map(len, spec.overrides))) > limits.MAX_SPEC_BYTES:
        raise InputError(
            f"spec.overrides must have at most {limits.MAX_SPEC_BYTES:,} characters in total, got {length:,}"
        )
    file_name = spec.file_name[-limits.MAX_FILE_NAME_LENGTH :] or DEFAULT_NAME
    return SpecText(spec.text, file_name, tuple(spec.overrides))


def validate_collection_name(collection: str) -> None:
    if not 0 < len(collection) <= MAX_NAME_LENGTH:
        raise InputError(f"collection must have 1 to {MAX_NAME_LENGTH} characters, got {len(collection)}")


def validate_thread_count(threads: int) -> None:
    if threads > limits.MAX_THREADS:
        raise InputError(f"threads must be at most {limits.MAX_THREADS}, got {threads}")


def validate_run_request(request: inputs_pb2.RunRequest) -> None:
    """Raise InputError if a scalar field of the request is out of range."""
    validate_thread_count(request.threads)
    if request.seed > MAX_SEED:
        raise InputError(f"seed must be under 2^63, got {request.seed}")
    if request.HasField("seconds") and not 0 < request.seconds <= limits.MAX_RUN_SECONDS:
        raise InputError(
            f"seconds must be greater than 0 and at most {limits.MAX_RUN_SECONDS}, got {request.seconds}"
        )
    validate_source_manifest(request.source_manifest)


def validate_source_manifest(manifest: str) -> None:
    if (length := len(manifest)) > limits.MAX_SPEC_BYTES:
        raise InputError(
            f"source_manifest must have at most {limits.MAX_SPEC_BYTES} characters, got {length}"
        )


def build_task(
    kb: KnowledgeBase,
    request: inputs_pb2.RunRequest,
    authorize: Callable[[str], None],
    base: StoredRun | None = None,
    load_inputs: Callable[[Database, Spec[Any]], RunInputs] | None = None,
    action: str = "solve",
    read_solution: Callable[[Spec[Any], dict[str, Table]], Any] | None = None,
) -> Task:
    """Parse and validate a request, and raise one InputError with all of its diagnostics.

    Args:
        kb: The knowledge base.
        request: The spec, tables and options.
        authorize: Called with the spec's collection; raises if the caller may not use it.
        base: A stored run that supplies the spec and the tables that the request omits.
        load_inputs: Loads the run's stored inputs. The default is the result handler's.
        action: The value for `runs.action`.
        read_solution: Returns the solution to score, given the spec and its parsed tables.
    """
    validate_run_request(request)
    text = parse_spec_message(request.spec)
    if base and not text.text:
        with kb.read_transaction() as db:
            base_text = load_stored_spec(db, base)
        text = replace(base_text, overrides=[*base_text.overrides, *text.overrides])
    seconds = request.seconds if request.HasField("seconds") else None
    diagnostics = DiagnosticCollector()
    spec = load_run_spec(text, seconds, diagnostics)
    if base and spec.collection != base.collection:
        raise InputError(
            f'collection must be "{base.collection}", as in run {base.id}, got "{spec.collection}"', spec
        )
    authorize(spec.collection)

    tables = parse_tables(spec, collect_sources(kb, request, spec, base), diagnostics)
    with kb.read_transaction() as db:
        run_inputs = (load_inputs or get_result_handler(spec.kind).load_current_inputs)(db, spec)
    if read_solution:
        run_inputs = replace(run_inputs, initial_solution=read_solution(spec, tables))
    import_numba()
    compiled = engine.compile_problem(spec, tables, run_inputs, diagnostics)
    validate_matches(kb, compiled.problem, base)
    return Task(text, seconds, tables, run_inputs, action, compiled)


def collect_sources(
    kb: KnowledgeBase, request: inputs_pb2.RunRequest, spec: Spec[Any], base: StoredRun | None
) -> dict[str, Source]:
    """Return each table's source: from the request, else the spec's `dataset`, else the base run."""
    sources = _load_inherited_tables(kb, spec, base) if base else {}
    for name, options in list_sources(spec).items():
        if options.dataset and name not in request.tables:
            sources[name] = load_dataset(kb, spec.collection, options.dataset)
    for name, table in request.tables.items():
        sources[name] = build_source(kb, spec.collection, table)
    return sources


def _load_inherited_tables(kb: KnowledgeBase, spec: Spec[Any], base: StoredRun) -> dict[str, Source]:
    """Return the base run's tables. They also replace inline rows, unless those have been edited."""
    if base.spec is None:
        return {}
    with kb.read_transaction() as db:
        base_tables = datasets.load_run_datasets(db, base.id)
        base_sources = list_sources(load_run_spec(load_stored_spec(db, base)))
    base_rows = {name: options.rows for name, options in base_sources.items()}
    return {
        name: base_tables[name]
        for name, options in list_sources(spec).items()
        if name in base_tables and options.rows in (None, base_rows.get(name))
    }


def load_stored_task(db: Database, run: StoredRun) -> Task:
    """Rebuild the run's task as it was submitted, using only the knowledge base."""
    run_inputs = replace(get_result_handler(run.kind).load_run_inputs(db, run), is_stored_run=True)
    return Task(
        load_stored_spec(db, run), run.seconds, datasets.load_run_datasets(db, run.id), run_inputs, run.action
    )


def load_stored_spec(db: Database, run: StoredRun) -> SpecText:
    if run.spec is None:
        raise InvalidStateError(f"run {run.id} was not made from a spec; send one in the request")
    return SpecText(runs.load_spec_text(db, run.spec), run.spec_file, run.overrides)
