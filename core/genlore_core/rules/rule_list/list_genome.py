"""Editing the genome of an ordered rule list.

A list is an array of rules. The selector of a rule's first gene is its class. The first rule with no
conditions is the default, and ends the list.
"""

from genlore_core.kernels.arrays import Ints
from genlore_core.kernels.jit import kernel
from genlore_core.rules.index.genes import FEATURE, SELECTOR, count_conditions


@kernel(no_cpython_wrapper=True)
def count_rules(rules: Ints) -> int:
    size = 0
    while count_conditions(rules[size]):
        size += 1
    return size


@kernel(no_cpython_wrapper=True)
def copy_rule(out: Ints, source: Ints) -> None:
    for position in range(len(out)):
        out[position, FEATURE] = source[position, FEATURE]
        out[position, SELECTOR] = source[position, SELECTOR]


@kernel(no_cpython_wrapper=True)
def copy_list(out: Ints, source: Ints) -> None:
    for rule in range(count_rules(source) + 1):
        copy_rule(out[rule], source[rule])


@kernel(no_cpython_wrapper=True)
def remove_rule(rules: Ints, rule_index: int) -> None:
    for rule in range(rule_index, count_rules(rules)):
        copy_rule(rules[rule], rules[rule + 1])


@kernel(no_cpython_wrapper=True)
def insert_rule(rules: Ints, rule_index: int, genes: Ints) -> None:
    size = count_rules(rules)
    if size < len(rules) - 2:
        for rule in range(size, rule_index - 1, -1):
            copy_rule(rules[rule + 1], rules[rule])
        copy_rule(rules[rule_index], genes)
