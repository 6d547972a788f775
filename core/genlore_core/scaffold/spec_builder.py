"""Build the lines of a commented YAML spec, escaping user-supplied text."""

import json
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from genlore_core.scaffold.questions import Question
from genlore_core.spec.data import ReadSpec
from genlore_core.tables.table import Column, Table
from genlore_core.tables.transforms.column_casts import apply_column_casts, match_columns

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


@dataclass
class SpecBuilder:
    """The YAML lines of each section of a spec, without the section's indentation.

    Attributes:
        table: The roster, with the survey joined.
        reply_count: The number of its rows that have a reply.
        section_sizes: The number of rows for each value of `split_by`.
        data: The keys of the first table, except `read`.
        reads: The lines of each entry of `read`.
        tables: The tables after the first.
        size_lines: The keys of `encoding` that replace the plain `size`.
        unused: The comments about the columns that the spec does not use.
        balance_counts: The number of `balance` terms, by whether their column is a survey's.
    """

    table: Table
    group_size: int
    reply_count: int
    section_sizes: Sequence[int]
    data: list[str] = field(default_factory=list)
    reads: dict[str, list[str]] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)
    encoding: list[str] = field(default_factory=list)
    size_lines: list[str] = field(default_factory=list)
    fitness: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    balance_counts: Counter[bool] = field(default_factory=Counter)

    def add_read(
        self, name: str, question: Question, options: Mapping[str, str | list[str]], comment: str = ""
    ) -> Column:
        """Add an entry to `read`, and return its column. Raise InputError if the answers cannot be read."""
        headers = [column.name for column in question.columns]
        name = self._make_unique_name(name, headers)
        is_grid = len(headers) > 1 and headers[0].startswith(f"{question.text} [")
        if is_grid and [column.name for column in match_columns(self.table, question.text)] == headers:
            headers = [question.text]
        keys = {"from": headers[0] if len(headers) == 1 else headers, **options}
        table = apply_column_casts(
            replace(self.table, notes=()), {name: ReadSpec.model_validate(keys)}, {}, [], None, []
        )
        lines = [f"{key}: {format_value(value)}" for key, value in keys.items()]
        if comment:
            lines[1] = append_comment(lines[1], comment)
        self.reads[name] = lines
        return table.columns[name]

    def add_term(
        self,
        term_type: str,
        argument: str | list[str],
        comment: str,
        weight: int = 1,
        options: Sequence[str] = (),
    ) -> None:
        is_formula = (
            term_type == "never_alone"
            and not re.search(": | #", str(argument))
            and str(argument).isprintable()
        )
        self.fitness.append(
            append_comment(f"- {term_type}: {argument if is_formula else format_value(argument)}", comment)
        )
        self.fitness += [f"  {line}" for line in [*options, *[f"weight: {weight}"] * (weight != 1)]]

    def add_unused(self, question: Question, reason: str, term: str = "") -> None:
        """List `question` as unused. `term` is the fitness term that would use it, if there is one."""
        headers = ", ".join(f'"{column.name}"' for column in question.columns)
        self.unused.append(format_comment(f"Not used: {headers}: {reason}"))
        if term:
            self.unused.append(format_comment(f"- {term}"))

    def _make_unique_name(self, name: str, sources: Sequence[str]) -> str:
        candidate, number = name, 1
        while candidate in self.reads or (
            (column := self.table.find_column(candidate)) is not None and column.name not in sources
        ):
            number += 1
            candidate = f"{name}{number}"
        return candidate


def format_value(value: str | Sequence[str]) -> str:
    return quote_scalar(value) if isinstance(value, str) else format_flow_list(value)


def quote_scalar(text: str) -> str:
    """Return `text` as a YAML scalar, quoted only if necessary."""
    if re.fullmatch(r"\w([\w ./-]*\w)?", text) and text.lower() != "null":
        return text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


def format_flow_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quote_scalar, texts))}]"


def format_name_key(headers: Sequence[str]) -> str:
    return f"name: {quote_scalar(headers[0]) if len(headers) == 1 else format_flow_list(headers)}"


def format_column_reference(column: str) -> str:
    """Return the formula that refers to `column`: its bare name, or `col("...")`."""
    is_plain = column.isascii() and column.isidentifier() and not keyword.iskeyword(column)
    return column if is_plain else f"col({json.dumps(column, ensure_ascii=False)})"


def format_comment(text: str) -> str:
    return f"# {_UNPRINTABLE.sub(' ', text)}"


def append_comment(line: str, comment: str) -> str:
    return f"{line:<34}  {format_comment(comment)}"
