"""Import files for Canvas and Moodle. Both skip unknown users silently, so an empty key is an error here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from genlore_core.errors import InputError, format_list
from genlore_core.tables.readers import lms
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import format_items, get_names_by_id
from genlore_core.tables.transforms.record_linkage import get_key_texts, get_own_emails


class ExportTable(NamedTuple):
    header: list[str]
    rows: Sequence[tuple[str, ...]]
    notes: Sequence[str] = ()
    """How to import the file."""


# The user keys that each system accepts, in order of preference, with the roster columns that hold them.
CANVAS_KEYS = {
    "canvas_user_id": ("canvas_user_id",),
    "user_id": ("SIS User ID", "sis_user_id"),
    "login_id": ("login_id", "SIS Login ID", "login"),
}
MOODLE_KEYS = {
    "username": ("username",),
    "email": ("Email address", "email"),
    "idnumber": ("ID number", "idnumber"),
}

_MOODLE_LABELS = {"username": "Login", "email": "Email address", "idnumber": "Id number"}


class Members(NamedTuple):
    """One round of a grouping: `groups[i]` is the group of `ids[i]`, and `items` is the roster."""

    ids: list[str]
    groups: list[str]
    items: Table | None

    def get_column(self, name: str, *, distinct: bool = True, required: bool = True) -> list[str]:
        """Return each member's text in the roster column `name`.

        Args:
            name: The column's name.
            distinct: Raise `InputError` if two members have the same value.
            required: Raise `InputError` if a value is empty.
        """
        if self.items is None:
            if name != "id":
                raise InputError(
                    f'this grouping has no roster, so no column "{name}"; its only column is "id"'
                )
            return self.ids
        return self.select_texts(
            name, get_key_texts(self.items, name)[0], distinct=distinct, required=required
        )

    def select_texts(
        self, name: str, cells: Sequence[str], *, distinct: bool, required: bool = True
    ) -> list[str]:
        """Like `get_column`, given the `cells` of the roster's rows."""
        assert self.items is not None
        text_by_id = dict(zip(self.items.ids, cells, strict=True))
        texts = [text_by_id.get(item, "") for item in self.ids]
        if required and (empty := [item for item, text in zip(self.ids, texts, strict=True) if not text]):
            labels = format_items(empty, get_names_by_id(self.items))
            raise InputError(f'"{name}" is empty for {labels}; choose another column, or fill it in')
        counts = Counter(dict(zip(self.ids, texts, strict=True)).values())
        if distinct and (duplicates := [text for text, count in counts.items() if count > 1]):
            raise InputError(
                f'several people have {format_list(duplicates)} as their "{name}"; choose another column'
            )
        return texts


def build_canvas_table(members: Members, options: Mapping[str, str]) -> ExportTable:
    """Build Canvas's import table. It has no group id, which would take precedence over the name."""
    if repeated_ids := [item for item, count in Counter(members.ids).items() if count > 1]:
        raise InputError(
            f"a Canvas group set holds each person in one group, and {format_list(repeated_ids)} would be in "
            "several; export as csv, xlsx, names or moodle"
        )
    keys = dict(CANVAS_KEYS)
    if members.items is not None and lms.is_gradebook(list(members.items.columns)):
        keys["canvas_user_id"] = ("ID",)
    key, users = _select_user_key(members, options, keys, "login_id", "Canvas")
    return ExportTable([key, "group_name"], list(zip(users, members.groups, strict=True)))


def build_moodle_users_table(members: Members, options: Mapping[str, str]) -> ExportTable:
    """Build the table for Moodle's Upload users page, in site administration."""
    if not options.get("course"):
        raise InputError("Moodle needs the course's short name; give the option course=NAME")
    if "idnumber" in options:
        raise InputError("Moodle's Upload users matches users by username or email, not by idnumber")
    key, users = _select_user_key(
        members, options, {key: MOODLE_KEYS[key] for key in ("username", "email")}, "email", "Moodle"
    )
    rows = zip(users, members.groups, strict=True)
    note = (
        'In Moodle, open Site administration > Users > Upload users, and set Upload type to "Update existing '
        'users only". The default type skips existing users, so it adds nobody to a group.'
    )
    if key == "email":
        note += ' Set "Match on email address" to Yes.'
    return ExportTable(
        [key, "course1", "group1"], [(user, options["course"], group) for user, group in rows], [note]
    )


def build_moodle_enrolments_table(members: Members, options: Mapping[str, str]) -> ExportTable:
    """Build the table for Moodle's Bulk enrolments plugin, which teachers can use."""
    key, users = _select_user_key(
        members, options, {"email": MOODLE_KEYS["email"]} | MOODLE_KEYS, "email", "Moodle"
    )
    header = [name.strip() for name in options.get("header", f"{key},group").split(",")]
    if len(header) != 2:
        raise InputError(
            f"the option header must have two names, such as header=email,group1, got {len(header)}"
        )
    note = (
        "Moodle's Bulk enrolments ignores the header and maps columns by position: the user, then the group. "
        f'By default it reads the first column as idnumber. This file has {key} there, so set "First column '
        f'contains" to "{_MOODLE_LABELS[key]}".'
    )
    return ExportTable(header, list(zip(users, members.groups, strict=True)), [note])


def build_moodle_groups_table(members: Members, options: Mapping[str, str]) -> ExportTable:
    """Build the table for Moodle's Import groups page, which creates groups without members."""
    groups = list(dict.fromkeys(members.groups))
    notes = [
        "Moodle's Import groups creates the groups and adds nobody; use moodle or moodle-enrol for that."
    ]
    if "grouping" not in options:
        return ExportTable(["groupname"], [(group,) for group in groups], notes)
    return ExportTable(
        ["groupname", "groupingname"], [(group, options["grouping"]) for group in groups], notes
    )


def _select_user_key(
    members: Members,
    options: Mapping[str, str],
    keys: Mapping[str, Sequence[str]],
    email_key: str,
    system: str,
) -> tuple[str, list[str]]:
    """Return the name of the key that identifies users in `system`, and each member's value for it."""
    if len(requested_keys := [key for key in keys if key in options]) > 1:
        raise InputError(f"give only one of the options {format_list(requested_keys)}")
    if requested_keys:
        return requested_keys[0], members.get_column(options[requested_keys[0]])
    errors = []
    if (items := members.items) is not None:
        candidates = [
            (key, name)
            for key, column_names in keys.items()
            for name in column_names
            if items.find_column(name)
        ]
        candidates += [(email_key, column.name) for column in get_own_emails(items)]
        for key, name in candidates:
            try:
                users = members.get_column(name)
            except InputError as error:
                errors.append(error)
            else:  # a form's Username is an email
                return email_key if key == "username" and "@" in "".join(users[:1]) else key, users
    if all("@" in item for item in members.ids):
        return email_key, members.ids
    if errors:
        raise errors[0]
    choices = " or ".join(f"{key}=COLUMN" for key in keys)
    raise InputError(f"say which column {system} knows these people by, with the option {choices}")
