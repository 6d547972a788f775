"""Schema migrations. Each directory of `schema/` is one format version, immutable once released."""

from functools import partial
from pathlib import Path

from sqlite_utils import Database, Migrations

from genlore_kb.errors import InvalidStateError

SCHEMA_DIRECTORY = Path(__file__).parent / "schema"


def list_versions(schema: Path = SCHEMA_DIRECTORY) -> list[str]:
    return sorted(directory.name for directory in schema.iterdir() if directory.is_dir())


def list_pending_versions(db: Database, schema: Path) -> list[str]:
    """Return the unapplied versions. Raise `InvalidStateError` for a foreign or newer database."""
    applied = {migration.name for migration in _build_migrations(schema).applied(db)}
    if not applied and db.table_names():
        raise InvalidStateError("it is a database, but not a genlore knowledge base")
    if applied - set(list_versions(schema)):
        raise InvalidStateError(
            f"a newer genlore wrote it, in format {max(applied)}; upgrade genlore to open it"
        )
    return [version for version in list_versions(schema) if version not in applied]


def apply_pending_versions(db: Database, schema: Path) -> None:
    _build_migrations(schema).apply(db)


def _build_migrations(schema: Path) -> Migrations:
    migrations = Migrations("genlore")
    for version in list_versions(schema):
        migrations(name=version)(partial(_run_scripts, schema / version))  # type: ignore[type-var]
    return migrations


def _run_scripts(directory: Path, db: Database) -> None:
    for script in sorted(directory.glob("*.sql")):
        # `executescript` would look for the end of a statement after each character, which is slow.
        for statement in script.read_text(encoding="utf-8").split(";\n"):
            db.execute(statement)
    if db.execute("SELECT 1 FROM temp.sqlite_master WHERE name = 'near_copy_evidence'").fetchone():
        from genlore_kb.rules.upgrade import upgrade_rules  # only a migration needs it

        upgrade_rules(db)
