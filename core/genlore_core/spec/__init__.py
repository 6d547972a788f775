"""YAML to typed models, with errors that give line and column. Start at `loading.py`."""
