"""Depth-first enumeration of frequent itemsets into a trie, and generation of their rules.

Items are numbered by descending frequency. An itemset is stored under its rarest item, and is counted in
bitsets over that item's rows only. The bitsets are therefore short for both sparse and dense data.
"""

from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.bitsets import get_bit_mask, popcount
from genlore_core.kernels.jit import inline, kernel

ANTECEDENT, CONSEQUENT = 1, 2  # bits of an item's role
ITEM, SUPPORT, PARENT, FIRST_CHILD, CHILDREN = range(5)  # columns of the trie; node i is item i alone
ROOT, DEPTH, NODES, WORDS = range(4)  # Traversal.state
FIRST, WIDTH, NEXT, ROLES = range(4)  # columns of Traversal.levels
_CONSEQUENT_ONLY = 4
_WORK_PER_CALL = 10_000_000


class RaggedArray(NamedTuple):
    """List i is `entries[starts[i]:starts[i + 1]]`."""

    starts: Ints
    entries: Ints


class Traversal(NamedTuple):
    """The state of the depth-first traversal, so that it can be suspended."""

    state: Ints
    levels: Ints
    """For each depth: the siblings' first node, their number, the next to expand, and the roles above."""
    bits: Words
    """For each depth: the siblings' rows."""
    item_scratch: Ints
    """Scratch space, with one entry for each item."""


@kernel(allocates=True)
def group_by_key(keys: Ints, values: Ints, key_count: int) -> RaggedArray:
    """Group `values` by `keys`, in order. Negative keys and consecutive duplicates are skipped."""
    starts, last = np.zeros(key_count + 1, np.int64), np.full(key_count, -1, np.int32)
    for entry in range(len(keys)):
        if keys[entry] >= 0 and last[keys[entry]] != values[entry]:
            starts[keys[entry] + 1] += 1
            last[keys[entry]] = values[entry]
    for key in range(key_count):
        starts[key + 1] += starts[key]
        last[key] = -1
    write_offsets, entries = starts.copy(), np.empty(starts[-1], np.int32)
    for entry in range(len(keys)):
        key = keys[entry]
        if key >= 0 and last[key] != values[entry]:
            entries[write_offsets[key]] = last[key] = values[entry]
            write_offsets[key] += 1
    return RaggedArray(starts, entries)


@inline
def _add_role(roles: int, role: int) -> int:
    return roles | role | (_CONSEQUENT_ONLY if role == CONSEQUENT else 0)


@inline
def _can_make_rule(roles: int, role: int, is_last: bool) -> bool:
    """Return whether adding an item with `role` still allows a rule with exactly one consequent."""
    return not (roles & _CONSEQUENT_ONLY and role == CONSEQUENT) and not (
        is_last and not (roles | role) & CONSEQUENT
    )


@inline
def _add_node(trie: Ints, state: Ints, item: int, support: int, parent: int) -> None:
    node = state[NODES]
    trie[node, ITEM], trie[node, SUPPORT], trie[node, PARENT], trie[node, CHILDREN] = item, support, parent, 0
    trie[parent, CHILDREN] += 1
    state[NODES] += 1


@inline
def _project_root(
    rows: RaggedArray, baskets: RaggedArray, roles: Ints, min_count: int, trie: Ints, traversal: Traversal
) -> int:
    """Find the root's children, and their rows among its own. Returns the work done."""
    state, item_scratch, root = traversal.state, traversal.item_scratch, traversal.state[ROOT]
    node_rows = rows.entries[rows.starts[root] : rows.starts[root + 1]]
    item_scratch[:root] = 0
    work = root
    for row in node_rows:
        for item in baskets.entries[baskets.starts[row] :]:
            if item == root:
                break
            item_scratch[item] += 1
            work += 1
    prefix_roles, first, words = _add_role(0, roles[root]), state[NODES], (len(node_rows) + 63) >> 6
    trie[root, FIRST_CHILD] = first
    for item in range(root):
        support, item_scratch[item] = item_scratch[item], -1
        if support >= min_count and _can_make_rule(prefix_roles, roles[item], len(traversal.levels) == 1):
            item_scratch[item] = state[NODES] - first
            _add_node(trie, state, item, support, root)
    width = state[NODES] - first
    if width > 1 and len(traversal.levels) > 1:
        bits = traversal.bits[0]
        bits[: width * words] = 0
        for offset in range(len(node_rows)):
            for item in baskets.entries[baskets.starts[node_rows[offset]] :]:
                if item == root:
                    break
                if item_scratch[item] >= 0:
                    bits[item_scratch[item] * words + (offset >> 6)] |= get_bit_mask(offset)
        level = traversal.levels[0]
        level[FIRST], level[WIDTH], level[NEXT], level[ROLES] = first, width, 1, prefix_roles
        state[DEPTH], state[WORDS] = 0, words
    return 4 * work  # type: ignore[no-any-return]


@inline
def _expand_node(roles: Ints, min_count: int, trie: Ints, traversal: Traversal) -> int:
    """Join the next sibling with each earlier one. Returns the work done."""
    state, depth, words = traversal.state, traversal.state[DEPTH], traversal.state[WORDS]
    level, first = traversal.levels[depth], state[NODES]
    offset, is_last = level[NEXT], depth + 2 == len(traversal.levels)
    node, level[NEXT] = level[FIRST] + offset, offset + 1
    prefix_roles = _add_role(level[ROLES], roles[trie[node, ITEM]])
    node_rows = traversal.bits[depth, offset * words :]
    trie[node, FIRST_CHILD] = first
    for sibling in range(offset):
        item, sibling_rows = trie[level[FIRST] + sibling, ITEM], traversal.bits[depth, sibling * words :]
        if not _can_make_rule(prefix_roles, roles[item], is_last):
            continue
        support = 0
        for word_index in range(words):
            support += popcount(node_rows[word_index] & sibling_rows[word_index])
        if support >= min_count:
            out = traversal.bits[depth + 1, (state[NODES] - first) * words :]
            for word_index in range(0 if is_last else words):
                out[word_index] = node_rows[word_index] & sibling_rows[word_index]
            _add_node(trie, state, item, support, node)
    if state[NODES] - first > 1 and not is_last:
        level, state[DEPTH] = traversal.levels[depth + 1], depth + 1
        level[FIRST], level[WIDTH], level[NEXT], level[ROLES] = first, state[NODES] - first, 1, prefix_roles
    return offset * (words + 8)  # type: ignore[no-any-return]


@kernel
def extend_trie(
    rows: RaggedArray, baskets: RaggedArray, roles: Ints, min_count: int, trie: Ints, traversal: Traversal
) -> bool:
    """Advance for `_WORK_PER_CALL` work, or until the trie is nearly full. Returns whether it finished."""
    state, work = traversal.state, 0
    while work < _WORK_PER_CALL and state[NODES] + len(roles) <= len(trie):
        depth = state[DEPTH]
        if depth < 0 and state[ROOT] + 1 >= len(roles):
            return True
        if depth < 0:
            state[ROOT] += 1
            work += _project_root(rows, baskets, roles, min_count, trie, traversal)
        elif traversal.levels[depth, NEXT] == traversal.levels[depth, WIDTH]:
            state[DEPTH] -= 1
        else:
            work += _expand_node(roles, min_count, trie, traversal)
    return False


@inline
def _find_child(trie: Ints, node: int, item: int) -> int:
    if node < 0:
        return item
    low, high = trie[node, FIRST_CHILD], trie[node, FIRST_CHILD] + trie[node, CHILDREN] - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if trie[middle, ITEM] < item else (low, middle)
    return low  # type: ignore[no-any-return]


@kernel
def generate_rules(trie: Ints, start: int, roles: Ints, path: Ints, out: Ints) -> tuple[int, int]:
    """Write (itemset node, consequent, antecedent support) for the children of each node from `start`.

    Stops when `out` is nearly full, and returns the next node and the number of rules written.
    """
    rule_count = 0
    for parent in range(start, len(trie)):
        first, children = trie[parent, FIRST_CHILD], trie[parent, CHILDREN]
        if rule_count + children * len(path) > out.shape[1]:
            return parent, rule_count
        size, node, forced_consequent = 0, parent, -1
        while node >= 0 and children:
            path[size] = trie[node, ITEM]
            if roles[path[size]] == CONSEQUENT:
                forced_consequent = size
            node = trie[node, PARENT]
            size += 1
        for child in range(first, first + (children if forced_consequent < 0 else 0)):
            if roles[trie[child, ITEM]] & CONSEQUENT:
                out[0, rule_count] = child
                out[1, rule_count] = trie[child, ITEM]
                out[2, rule_count] = trie[parent, SUPPORT]
                rule_count += 1
        for consequent in range(size):
            if not roles[path[consequent]] & CONSEQUENT or (
                forced_consequent >= 0 and forced_consequent != consequent
            ):
                continue
            antecedent_node = -1
            for step in range(size - 1, -1, -1):
                if step != consequent:
                    antecedent_node = _find_child(trie, antecedent_node, path[step])
            for child in range(first, first + children):
                if roles[trie[child, ITEM]] & ANTECEDENT:
                    covered = trie[_find_child(trie, antecedent_node, trie[child, ITEM]), SUPPORT]
                    out[0, rule_count] = child
                    out[1, rule_count] = path[consequent]
                    out[2, rule_count] = covered
                    rule_count += 1
    return len(trie), rule_count


@kernel
def write_antecedents(
    trie: Ints, nodes: Ints, consequents: Ints, sort_ranks: Ints, antecedents: Ints
) -> None:
    """Write each rule's conditions as their `sort_ranks`, in ascending order."""
    for rule in range(len(nodes)):
        size, node = 0, nodes[rule]
        while node >= 0:
            item, node = trie[node, ITEM], trie[node, PARENT]
            if item != consequents[rule]:
                position, size = size, size + 1
                while position and antecedents[rule, position - 1] > sort_ranks[item]:
                    antecedents[rule, position], position = antecedents[rule, position - 1], position - 1
                antecedents[rule, position] = sort_ranks[item]


@kernel
def drop_conditions(trie: Ints, mask: int, path: Ints, rules: Ints) -> None:
    """Replace each of `rules`, as `generate_rules` wrote them, by itself without the conditions in `mask`."""
    for rule in range(rules.shape[1]):
        size, node, consequent, position = 0, rules[0, rule], rules[1, rule], 0
        while node >= 0:
            item, node = trie[node, ITEM], trie[node, PARENT]
            if item == consequent or not mask >> position & 1:
                path[size] = item
                size += 1
            position += item != consequent
        itemset_node = antecedent_node = -1
        for step in range(size - 1, -1, -1):
            itemset_node = _find_child(trie, itemset_node, path[step])
            if path[step] != consequent:
                antecedent_node = _find_child(trie, antecedent_node, path[step])
        rules[0, rule], rules[2, rule] = itemset_node, trie[antecedent_node, SUPPORT]


def count_conditions(trie: Ints, nodes: Ints) -> Ints:
    """Return the number of items, less one, in each node's itemset."""
    sizes = np.zeros(len(nodes), np.int64)
    while ((nodes := np.where(nodes < 0, -1, trie[nodes, PARENT])) >= 0).any():
        sizes += nodes >= 0
    return sizes


def create_traversal(item_count: int, entry_count: int, max_conditions: int) -> Traversal:
    # Root r has fewer than r children and at most entry_count / r rows, which bounds the bitsets.
    words = entry_count // 64 + 2 * item_count + 8
    state = np.array([-1, -1, item_count, 0], np.int64)
    levels = np.zeros((max_conditions, 4), np.int64)
    return Traversal(
        state, levels, np.zeros((max_conditions, words), np.uint64), np.zeros(item_count, np.int32)
    )
