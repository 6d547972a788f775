"""The list of rules. The server filters and sorts them, and the URL holds the filters."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import Depends
from nicegui import ui

from genlore import MemoryFile
from genlore.rules import VERDICTS, Rule, RuleFilter
from genlore_web.connection import get_client
from genlore_web.feedback import open_empty_state
from genlore_web.layout import open_page, register_page
from genlore_web.screens import cells
from genlore_web.screens.forms import add_collection_filter, add_filter_select, open_filter_form
from genlore_web.tables import CellValue, add_page_links, add_table, fetch_page
from genlore_web.transfers import add_download_menu, send_download
from genlore_web.urls import add_link_button, build_url

_FETCH_SIZE = 200
_SORT_ORDERS = {
    "confidence": "Highest confidence",
    "confidence asc": "Lowest confidence",
    "lift": "Highest lift",
    "support": "Highest support",
    "leverage": "Highest leverage",
    "p_value": "Lowest p-value",
    "conditions": "Fewest conditions",
    "mean": "Highest mean",
    "mean asc": "Lowest mean",
}


@dataclass(frozen=True)
class RuleQuery:
    """The URL parameters that select rules. An empty one selects all."""

    collection: str = ""
    run: str = ""
    column: str = ""
    conclusion: str = ""
    verdict: str = ""
    decision: str = ""
    where: str = ""
    redundant: str = ""
    """yes or no."""

    def build_filter(self) -> RuleFilter:
        return RuleFilter(
            collection=self.collection,
            column=self.column.strip(),
            conclusion=self.conclusion.strip(),
            verdict=self.verdict or (),
            decision=self.decision,
            where=self.where.strip() or (),
            redundant={"yes": True, "no": False}.get(self.redundant),
        )

    def build_url(self, path: str) -> str:
        return build_url(path, **asdict(self))


RuleQueryParameters = Annotated[RuleQuery, Depends()]


@register_page("/rules")
async def show_rules(query: RuleQueryParameters, order_by: str = "", page: int = 1) -> None:
    async with open_page(f"Rules of run {query.run}" if query.run else "Rules", "Rules") as frame:
        with frame.actions:
            add_link_button(
                "Mine rules", build_url("/rules/mine", collection=query.collection), is_primary=True
            )
            add_link_button("Add a rule", build_url("/rules/add", collection=query.collection))
        await _add_filters(query, order_by)
        listing = get_client().list_rules(
            query.run or None, order_by=order_by, page_size=_FETCH_SIZE, **query.build_filter()
        )
        rules, has_next_page = await fetch_page(listing, page)
        if rules:
            with frame.actions:
                _add_selection_actions(query, order_by)
            add_rule_table(rules)
        elif query == RuleQuery() and page == 1:
            with open_empty_state(
                "No rules yet", "Mine a table for rules such as: if absences >= 8 then fails."
            ):
                add_link_button("Choose a table", "/rules/mine", is_primary=True)
        else:
            with open_empty_state("No rules match", "Change the filters to see more."):
                ui.link("Show all rules", "/rules")
        add_page_links(page, has_next_page)


async def _add_filters(query: RuleQuery, order_by: str) -> None:
    with open_filter_form(run=query.run) as fields:
        if not query.run:
            fields["collection"] = await add_collection_filter(query.collection)
        fields["column"] = ui.input("Uses the column", value=query.column)
        fields["conclusion"] = ui.input("Predicts", value=query.conclusion, placeholder="a column")
        fields["where"] = ui.input("Measures", value=query.where, placeholder="confidence >= 0.9")
        fields["verdict"] = add_filter_select("Verdict", {name: name for name in VERDICTS}, query.verdict)
        decisions = {"approved": "approved", "rejected": "rejected"}
        fields["decision"] = add_filter_select("Decision", decisions, query.decision)
        redundancy = {"no": "Hidden", "yes": "Only those"}
        fields["redundant"] = add_filter_select("Redundant rules", redundancy, query.redundant, "Shown")
        fields["order_by"] = add_filter_select("Sort by", _SORT_ORDERS, order_by, "Stored order")


def _add_selection_actions(query: RuleQuery, order_by: str) -> None:
    async def download_rules(format: str) -> None:
        data = await get_client().export_rules(
            query.run or None, format, order_by=order_by, **query.build_filter()
        )
        send_download(MemoryFile(f"rules.{format}", data))

    add_link_button("Recheck", query.build_url("/rules/recheck"))
    add_link_button("Predict", query.build_url("/rules/predict"))
    add_download_menu(download_rules)


def add_rule_table(rules: Sequence[Rule]) -> None:
    """Add a table of the columns that have a value for any of `rules`."""
    records = list(map(_build_rule_record, rules))
    header = [name for name in records[0] if any(record[name] not in (None, "") for record in records)]
    if len({rule.collection for rule in rules}) == 1:
        header.remove("Collection")
    add_table("Rules", header, ([record[name] for name in header] for record in records))


def _build_rule_record(rule: Rule) -> dict[str, CellValue]:
    return {
        "Rule": cells.link_rule(rule),
        "Collection": cells.link_collection(rule.collection),
        "Verdict": cells.build_verdict_badge(rule),
        "Decision": rule.decision and cells.build_decision_badge(rule.decision),
        **format_rule_measures(rule),
    }


def format_rule_measures(rule: Rule) -> dict[str, CellValue]:
    """Return the measures by label. Those that do not apply to the rule are None."""
    has_mean = rule.mean is not None
    has_counts = rule.rows and not has_mean
    return {
        "Right": f"{rule.count:,} of {rule.covered:,}" if has_counts else None,
        "Confidence": cells.format_percentage(rule.confidence) if has_counts else None,
        "Lift": f"{rule.lift:.2f}" if has_counts and rule.lift is not None else None,
        "Rows": rule.covered if has_mean else None,
        "Mean": rule.mean,
        "Shift": rule.mean_shift,
        "Decides": rule.fired if rule.correct is None else f"{rule.fired:,} ({rule.correct:,} right)",
    }
