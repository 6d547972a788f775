"""Spec and tables in, result out. Start at `engine.py`."""
