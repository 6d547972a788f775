"""`search.pareto`: the non-dominated solutions over the fitness terms, for any encoding.

`solver.py` is the entry point. An encoding implements `ParetoProblem` (`interface.py`) in its own package.
"""
