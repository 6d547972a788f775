"""The errors that the knowledge base raises."""

DECODING_ERRORS = (ValueError, TypeError, LookupError, SyntaxError)
"""What decoding a damaged value can raise. NumPy parses a malformed dtype as Python."""


class NotFoundError(Exception):
    """The run, dataset, rule or collection does not exist."""


class InvalidStateError(Exception):
    """The object exists, but its current state does not allow the operation."""


class DiskFullError(Exception):
    """The disk refused a write, and the transaction was rolled back."""

    def __str__(self) -> str:
        return (
            "the knowledge base's disk is full or refuses writes; "
            "nothing is damaged, so free disk space and retry"
        )


class DatabaseLockedError(Exception):
    """Another process held the database lock for longer than the busy timeout."""

    def __str__(self) -> str:
        return "another process is holding the knowledge base; try again when it has finished"


class ReadOnlyError(Exception):
    """The file or its directory is not writable."""

    def __str__(self) -> str:
        return (
            "the knowledge base is read-only; make the file, its -wal and -shm files and its directory "
            "writable, or use a copy in a writable directory"
        )


class CorruptValueError(Exception):
    """A stored value differs from what was written. The message never quotes the value."""


class CorruptDatabaseError(Exception):
    """The file is damaged.

    Args:
        file_name: The file's name, without its directory.
        problem: A description of the damage.
        backup_locations: The known backups, newest first; None if the recipient may not see them.
    """

    def __init__(self, file_name: str, problem: str, backup_locations: list[str] | None = None) -> None:
        super().__init__(file_name, problem, backup_locations)
        self.file_name = file_name
        self.problem = problem
        self.backup_locations = backup_locations

    def hide_backups(self) -> "CorruptDatabaseError":
        return CorruptDatabaseError(self.file_name, self.problem)

    def __str__(self) -> str:
        message = f"{self.file_name} is damaged; restore a backup ({self.problem})."
        if self.backup_locations is None:
            return message
        if not self.backup_locations:
            return f"{message} No record of a backup was found."
        return f"{message} Known backups, newest first: {', '.join(self.backup_locations)}"
