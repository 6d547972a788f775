"""The `genlore` command: a thin skin on the client. `views/` prints results."""
