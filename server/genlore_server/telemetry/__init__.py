"""Logs, metrics and traces. None contains text from a spec or a table."""
