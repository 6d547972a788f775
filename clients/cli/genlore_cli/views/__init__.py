"""How results are printed. `run.py` prints what all runs share.

The module for each kind of solution has `show(client, run)` and `as_json(client, run)`.
"""
