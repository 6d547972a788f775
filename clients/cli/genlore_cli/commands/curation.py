"""Commands that decide about a rule, show its history, and compare two runs."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from genlore.rules import Rule
from genlore_cli import options as o
from genlore_cli.commands.rules import rules
from genlore_cli.output import format_list, print_json, print_line
from genlore_cli.views import diff as diff_view
from genlore_cli.views import rule_history as history_view
from genlore_cli.views.rules import rules_to_dicts

app = Typer()

RuleId = Annotated[str, Argument(metavar="ID", help="A rule's id.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why; it is recorded with the caller.")]


@rules.command("approve")
def approve_rule(
    rule: RuleId, reason: Reason = "", as_json: o.Json = False, kb: o.Kb = None, server: o.Server = None
) -> None:
    """Approve a rule, for `apply --approved`."""
    with o.connect_client(kb, server) as client:
        _print_decision(client.approve_rule(rule, reason), as_json)


@rules.command("reject")
def reject_rule(
    rule: RuleId, reason: Reason = "", as_json: o.Json = False, kb: o.Kb = None, server: o.Server = None
) -> None:
    """Reject a rule, so that it is never applied."""
    with o.connect_client(kb, server) as client:
        _print_decision(client.reject_rule(rule, reason), as_json)


@rules.command("delete")
def delete_rule(
    rule: RuleId,
    reason: Reason = "",
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Delete a rule, with its versions and evidence."""
    with o.connect_client(kb, server) as client:
        if not yes and sys.stdin.isatty():
            for version in map(Rule, client.get_rule_history(rule).versions):
                print_line(f"This deletes rule {version.id}, for good: {version}")
            confirm("Delete it?", abort=True)
        response = client.delete_rule(rule, reason)
    if as_json:
        return print_json(response)
    return print_line(
        f"Deleted rule {format_list(response.deleted_rules)}. "
        f"These runs can no longer be replayed: {format_list(response.unreplayable_runs)}."
    )


@rules.command("history")
def show_rule_history(
    rule: RuleId, as_json: o.Json = False, kb: o.Kb = None, server: o.Server = None
) -> None:
    """Show a rule's versions, measurements and decisions."""
    with o.connect_read_only(kb, server) as client:
        history = client.get_rule_history(rule).message
    print_json(history_view.history_to_dict(history)) if as_json else history_view.print_history(history)


@app.command("diff")
def diff_runs(
    before: Annotated[str, Argument(metavar="RUN", help="The id of the run to compare with.")],
    after: Annotated[str, Argument(metavar="RUN", help="The id of a run of the same kind.")],
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Show what differs between two runs."""
    with o.connect_read_only(kb, server) as client:
        diff = client.diff_runs(before, after).message
    print_json(diff_view.diff_to_dict(diff)) if as_json else diff_view.print_diff(diff)


def _print_decision(rule: Rule, as_json: bool) -> None:
    if as_json:
        return print_json(rules_to_dicts([rule])[0])
    print_line(f"Rule {rule.id} is {rule.decision}: {rule}")
    if rule.decision == "approved" and rule.verdict == "weakened":
        print_line("Note: It is weakened, so applying its collection leaves it out.", "yellow")
    return None
