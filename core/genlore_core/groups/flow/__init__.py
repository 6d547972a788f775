"""Exact methods for the part of a problem that is linear in cells. A cell is a round, an item and a group.

`cell_model.py` finds that part. `transportation.py` solves it as a minimum-cost flow, and
`column_generation.py` adds the rows that a flow cannot hold. `search.py` connects both to the genetic
algorithm.
"""
