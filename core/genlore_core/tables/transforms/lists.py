"""Parse multiple-choice answers, from one column or from a grid of columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.data import ReadSpec
from genlore_core.tables.inference.raw_columns import dictionary_encode
from genlore_core.tables.table import Column, build_list_column, normalize_text

ERASED = "[erased]"
NO_ANSWER = frozenset(
    [ERASED, "n/a", "na", "none", "no", "nobody", "no one", "no preference", "anyone", "-", "?"]
)

GRID_ROW = re.compile(r"\[([^\[\]]+)\]$")


def join_entries(column: Column, separator: str | None) -> Column:
    """Return a list column as text in which `separator` ends each entry. Return any other unchanged."""
    if not column.has_lists:
        return column
    separator = separator or ";"
    labels, codes = dictionary_encode([separator.join(row) + separator for row in column.to_lists()])
    codes[column.missing] = -1
    return Column(column.name, "categories", codes=codes, labels=labels, origin=column.origin)


def separate_entries(column: Column, reference: Column | None) -> Column:
    """Return `column` with `;` after each entry, so that a cell's entries do not depend on the other cells.

    A cell without a semicolon or a newline is split at the commas that are in no entry of `reference`.
    """
    if reference is not None and reference.labels == column.labels:
        return column
    options: list[str] = []
    if reference is not None:
        references = [join_entries(reference, None)]
        options = list({entry for cell in split_entries(references, ReadSpec(), (), [])[0] for entry in cell})
    option_by_fragments = {
        tuple(normalize_text(fragment) for fragment in option.split(",")): option
        for option in sorted(options)
        if "," in option
    }
    max_fragment_count = max(map(len, option_by_fragments), default=1)

    def split_cell(text: str) -> list[str]:
        if ";" in text or "\n" in text:
            return text.split(";" if ";" in text else "\n")
        pairs = _rejoin_options(text.split(","), option_by_fragments, max_fragment_count)
        return [key if "," in key else fragment for key, fragment in pairs]

    return replace(column, labels=[";".join(split_cell(label)) + ";" for label in column.labels])


def read_list(
    name: str, sources: list[Column], read: ReadSpec, is_answered: Bools, notes: list[str]
) -> Column:
    """Build a list column. In a grid, `9AM` under `Question [Monday]` becomes the entry `Monday 9AM`."""
    options = read.complement or read.options or ()
    prefixes = [f"{m[1]} " if len(sources) > 1 and (m := GRID_ROW.search(c.name)) else "" for c in sources]
    entries = split_entries(sources, read, options, notes)
    all_options = list(dict.fromkeys(prefix + option for prefix in prefixes for option in options))
    if not read.complement:  # with `complement`, a blank cell selects every option
        is_answered = is_answered & ~np.all([column.is_blank for column in sources], axis=0)
    rows: list[list[str] | None] = []
    for has_reply, *cells in zip(is_answered.tolist(), *entries, strict=True):
        selected = [prefix + entry for prefix, cell in zip(prefixes, cells, strict=True) for entry in cell]
        if read.complement:
            selected = [entry for entry in all_options if entry not in selected]
        rows.append(selected if has_reply else None)
    return build_list_column(name, "list", rows, all_options)


def split_entries(
    sources: list[Column], read: ReadSpec, options: Sequence[str], notes: list[str], split: bool = True
) -> list[list[list[str]]]:
    """Return the entries of each cell, indexed by column and row, with one spelling per option."""
    columns = [column.as_spellings(read) for column in sources]
    texts = [text for column in columns for text in column.labels]
    separator = read.separator or next(
        (candidate for candidate in ";\n" if any(candidate in text for text in texts)), ","
    )
    fragments = {
        text: [p for fragment in (text.split(separator) if split else [text]) if (p := fragment.strip())]
        for text in texts
    }
    spelling_by_key = {normalize_text(option): str(option) for option in options}
    if separator == "," and not options and not read.separator:
        spelling_by_key = {
            normalize_text(option): option for option in _infer_comma_options(list(fragments.values()), notes)
        }
    option_by_fragments = {
        tuple(filter(None, map(str.strip, key.split(separator)))): key for key in spelling_by_key
    }
    max_fragment_count = max(map(len, option_by_fragments), default=1)
    result = []
    for column in columns:
        cells = []
        for code, text in enumerate(column.labels):
            cell = []
            for key, entry in _rejoin_options(fragments[text], option_by_fragments, max_fragment_count):
                # Without `options`, "no" may be a real option, and so may "none" among other entries.
                may_be_blank = options or (len(fragments[text]) == 1 and key != "no")
                if key in NO_ANSWER and key not in spelling_by_key and may_be_blank:
                    continue
                if options and key not in spelling_by_key:
                    location = "complement" if read.complement else "options"
                    raise InputError(
                        f'"{entry[:60]}" in "{column.name[:80]}" is not among `{location}` '
                        f"({format_list(options, 8)}){format_suggestion(entry, options)}",
                        column.origin.get_row_location(column.codes.tolist().index(code)),
                    )
                cell.append(spelling_by_key.setdefault(key, entry))
            cells.append(cell)
        cells.append([])
        result.append([cells[code] for code in column.codes.tolist()])
    return result


def _rejoin_options(
    fragments: list[str], option_by_fragments: dict[tuple[str, ...], str], max_fragment_count: int
) -> list[tuple[str, str]]:
    """Return each entry's key and text, rejoining the fragments of options that contain the separator."""
    keys, entries, start = list(map(normalize_text, fragments)), [], 0
    while start < len(keys):
        size = min(max_fragment_count, len(keys) - start)
        while size > 1 and tuple(keys[start : start + size]) not in option_by_fragments:
            size -= 1
        size = max(size, 1)
        entries.append(
            (option_by_fragments.get(tuple(keys[start : start + size]), keys[start]), fragments[start])
        )
        start += size
    return entries


def _infer_comma_options(cells: list[list[str]], notes: list[str]) -> list[str]:
    """Find options such as "Writing, editing": a capitalised fragment always followed by lower-case ones."""
    predecessors, successors, spellings = defaultdict(set), defaultdict(set), defaultdict(list)
    for cell in cells:
        for previous, key in pairwise(["", *map(normalize_text, cell), ""]):
            predecessors[key].add(previous)
            successors[previous].add(key)
        for fragment in cell:
            spellings[normalize_text(fragment)].append(fragment)
    successor_by_key = {
        key: min(successors[key])
        for key in spellings
        if len(successors[key]) == 1 == len(predecessors[min(successors[key])])
    }
    successor_by_key = {key: successor for key, successor in successor_by_key.items() if successor}
    options = []
    chained_keys = set(successor_by_key.values())
    for first in (key for key in successor_by_key if key not in chained_keys):
        chain = [first]
        while chain[-1] in successor_by_key:
            chain.append(successor_by_key[chain[-1]])
        fragments = [
            max(spellings[first], key=lambda text: (text[0].isupper(), text)),
            *(max(spellings[key]) for key in chain[1:]),
        ]
        if fragments[0][0].isupper() and all(fragment[0].islower() for fragment in fragments[1:]):
            options.append(", ".join(fragments))
            notes.append(f'"{options[-1]}" was read as one option; `options` can say otherwise.')
        elif len(spellings[first]) > 1:
            notes.append(
                f'the parts of "{", ".join(fragments)}" never occur apart; if it is one option, '
                "give `options`."
            )
    return options
