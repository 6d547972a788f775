"""Pareto fronts, whose solutions the handler of their kind stores."""
