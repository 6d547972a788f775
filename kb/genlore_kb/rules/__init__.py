"""Stored rules, their evidence and their verdicts.

Rules are stored twice. The relational tables serve SQL queries and the loading of single rules.
`column_store` keeps each list of rules as arrays, because comparing new rules needs all of a collection's
rules at once, and no B-tree index serves every combination of filters and sort orders. A very large
result has blocks of records in place of its rows: see `packing`.
"""
