"""The key of page tokens. It is stored, so that a token stays valid after a restart."""

from sqlite_utils import Database


def load_page_token_key(db: Database) -> bytes:
    return bytes(db.execute("SELECT secret FROM page_token_key").fetchone()[0])
