"""What a run or a rule came from."""

import json
from collections.abc import Mapping

from nicegui import ui

from genlore import MemoryFile
from genlore_api.v1.provenance_pb2 import Provenance
from genlore_web.connection import get_client
from genlore_web.feedback import add_action_button
from genlore_web.layout import PageFrame, open_page, open_section, register_page
from genlore_web.tables import PAGE_SIZE, Cell, CellValue, add_facts, add_page_links, add_table
from genlore_web.transfers import send_download

_HASH_PREFIX_LENGTH = 12


@register_page("/runs/{run_id}/provenance")
async def show_run_provenance(run_id: str, page: int = 1) -> None:
    async with open_page(f"Provenance of run {run_id}", "Runs") as frame:
        await _add_provenance(frame, page, run=run_id)


@register_page("/rules/{rule_id}/provenance")
async def show_rule_provenance(rule_id: str, page: int = 1) -> None:
    async with open_page(f"Provenance of rule {rule_id}", "Rules") as frame:
        await _add_provenance(frame, page, rule=rule_id)


async def _add_provenance(
    frame: PageFrame, page: int, run: str | None = None, rule: str | None = None
) -> None:
    async def download_document() -> None:
        document = await get_client().prov_json(run, rule=rule)
        send_download(
            MemoryFile("provenance.json", json.dumps(document, indent=1, ensure_ascii=False).encode())
        )

    nodes = (await get_client().provenance(run, rule=rule)).nodes
    with frame.actions:
        add_action_button("Download PROV-JSON", download_document).props("outline")
    labels = {node.id: node.label for node in nodes}
    for node in nodes[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]:
        _add_node(node, labels)
    add_page_links(page, len(nodes) > page * PAGE_SIZE)


def _add_node(node: Provenance.Node, labels: Mapping[str, str]) -> None:
    link = _link_node(node.id)
    with open_section(link.text, node.label):
        add_facts({name.replace("_", " ").capitalize(): value for name, value in sorted(node.facts.items())})
        if node.sources:
            rows: list[list[CellValue]] = [
                [_link_node(s.node), f"{s.role} {s.detail}".strip(), labels[s.node]] for s in node.sources
            ]
            add_table(f"Sources of {link.text}", ["Came from", "As", "Description"], rows)
        if link.url:
            ui.link(f"Open {link.text.lower()}", link.url)


def _link_node(node_id: str) -> Cell:
    """Only runs and rules have a page to link to."""
    kind, _, key = node_id.partition("/")
    return Cell(
        f"{kind.capitalize()} {key[:_HASH_PREFIX_LENGTH]}", f"/{kind}s/{key}" * (kind in ("run", "rule"))
    )
