"""Render a run's report from the template for its kind."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from sqlite_utils import Database

from genlore_api.bounds import describe_bound, describe_term_bounds
from genlore_api.formatting import STOP_REASONS, format_number, format_quantity
from genlore_core.tables.table import format_count
from genlore_kb.runs.runs import StoredRun
from genlore_server.reports import convergence, formatting, provenance, terms
from genlore_server.reports.context import ReportContext
from genlore_server.reports.pages import clusters, experiments, fronts, groups, rules, vectors
from genlore_server.runs.messages import build_run_summary, build_term_message

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext

_CONTENT_BUILDERS: dict[str, Callable[[ReportContext], dict[str, Any]]] = {
    "clusters": clusters.build_content,
    "experiments": experiments.build_content,
    "fronts": fronts.build_content,
    "groups": groups.build_content,
    "rules": rules.build_content,
    "vectors": vectors.build_content,
}
"""By run kind or `fronts`, the function that returns the variables of the template `<kind>.html`."""

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
_ENVIRONMENT.filters |= {
    "format_number": format_number,
    "format_quantity": format_quantity,
    "format_count": format_count,
    "format_percent": formatting.format_percent,
    "describe_term": formatting.describe_term,
}


def render_report(db: Database, run: StoredRun, search_context: "SearchContext | None" = None) -> bytes:
    """Return the report as UTF-8 HTML. A clustering requires `search_context`, to mine its rules."""
    context = ReportContext(db, run, search_context)
    page = "fronts" if run.front_size else run.kind
    content = _CONTENT_BUILDERS[page](context) | fronts.build_solution_content(context)
    script_path = _TEMPLATE_DIRECTORY / f"{page}.js"
    script = script_path.read_text("utf-8") if script_path.exists() else ""
    result_summary = context.result_summary
    message = build_run_summary(run)
    message.terms.extend(map(build_term_message, result_summary.terms))
    common_content = {
        "run": run,
        "result_summary": result_summary,
        "is_infeasible": not all(constraint.met for constraint in result_summary.constraints),
        "baselines": [terms.compare_with_baseline(term) for term in result_summary.terms],
        "convergence": convergence.plot_convergence(context),
        "stop_reason_text": STOP_REASONS.get(run.stop_reason, run.stop_reason),
        "bound_text": describe_bound(message),
        "term_bound_texts": describe_term_bounds(message),
        "provenance": provenance.load_provenance(context),
        "style": Markup((_TEMPLATE_DIRECTORY / "style.css").read_text("utf-8")),
        "script": Markup(script),
        # The content security policy allows only the script with this hash, and no requests.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return _ENVIRONMENT.get_template(f"{page}.html").render(common_content | content).encode()
