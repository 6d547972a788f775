"""Generate docs/reference from the spec models, the commands, the .proto files and the schema."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer.main
from generated import ROOT, run_protoc, sync_generated_files
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

from genlore_cli.main import app
from genlore_core.spec.schema import build_json_schema


def format_table(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [" | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in row) for row in rows]
    rule = " | ".join("---" for _ in header.split("|"))
    return "\n".join(f"| {line} |" for line in (header, rule, *lines)) if lines else ""


def generate_spec_page() -> Iterator[str]:
    yield "# Spec keys"
    yield "[The spec language](../specs.md) explains them. Editors read the [JSON Schema](spec.schema.json)."
    schema = build_json_schema()
    for name, model in {"Spec": schema, **schema["$defs"]}.items():
        if "properties" in model:
            yield f"## {name}\n\n{model.get('description', '')}"
            rows = (
                (
                    f"`{key}`",
                    _format_type(field),
                    _format_default(field, key in model.get("required", ())),
                    field.get("description", ""),
                )
                for key, field in model["properties"].items()
            )
            yield format_table("key | takes | default | meaning", rows)


def _format_type(field: dict[str, Any]) -> str:
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in field:
        return " or ".join(
            dict.fromkeys(_format_type(one) for one in field["anyOf"] if one.get("type") != "null")
        )
    if "enum" in field or "const" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if "prefixItems" in field:
        return f"[{', '.join(map(_format_type, field['prefixItems']))}]"
    if "items" in field:
        return f"list of {_format_type(field['items'])}"
    if isinstance(field.get("additionalProperties"), dict):
        return f"names to {_format_type(field['additionalProperties'])}"
    kind = field.get("type", "see below")
    return "text" if isinstance(kind, list) or kind == "string" else kind


def _format_default(field: dict[str, Any], required: bool) -> str:
    default = field.get("default")
    return (
        "required"
        if required
        else ""
        if default in (None, [], {})
        else f"`{json.dumps(default).strip(chr(34))}`"
    )


def generate_commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "Exit status: 0 done, 2 bad spec or data, 3 constraints not met, 4 erasure incomplete, 1 other."
    yield from _describe_command("genlore", typer.main.get_command(app))


def _describe_command(name: str, command: Any) -> Iterator[str]:
    shown = [param for param in command.params if not getattr(param, "hidden", False)]
    arguments = [param for param in shown if param.param_type_name == "argument"]
    usage = " ".join([name, *(_format_argument(param) for param in arguments)])
    yield f"## `{usage}`\n\n{' '.join((command.help or '').split())}"
    rows = (
        (
            f"`{_format_argument(p) if p in arguments else ' '.join([*p.opts, *filter(None, [p.metavar])])}`",
            _format_help(p),
        )
        for p in shown
    )
    yield format_table("argument | meaning", rows)
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from _describe_command(f"{name} {child}", subcommand)


def _format_argument(param: Any) -> str:
    name = (param.metavar or param.name.upper()).strip("[]")
    return name if param.required else f"[{name}]"


def _format_help(param: Any) -> str:
    default = f"Default: `{param.default}`." if param.default and not callable(param.default) else ""
    return " ".join(filter(None, [param.help, default, param.envvar and f"Or set `{param.envvar}`."]))


def generate_api_page() -> Iterator[str]:
    yield "# The API: `genlore.v1`"
    yield "[Calling genlore](../calling.md) covers errors, deadlines, retries and pages."
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory, "api")
        run_protoc(
            f"--descriptor_set_out={out}", "--include_source_info", *sorted(ROOT.glob("protos/**/*.proto"))
        )
        files = FileDescriptorSet.FromString(out.read_bytes()).file
    notes = [
        {tuple(at.path): at.leading_comments.strip() for at in f.source_code_info.location} for f in files
    ]
    # The numbers in a path are those of descriptor.proto's fields.
    for file, note in reversed(list(zip(files, notes, strict=True))):
        for number, service in enumerate(file.service):
            yield f"## Service {service.name}\n\n{' '.join(note[6, number].split())}"
            rows = (
                (
                    f"`{m.name}`",
                    _format_link(m.input_type, m.client_streaming),
                    _format_link(m.output_type, m.server_streaming),
                    note[6, number, 2, i],
                )
                for i, m in enumerate(service.method)
            )
            yield format_table("call | takes | gives | meaning", rows)
    for file, note in zip(files, notes, strict=True):
        yield from _describe_enums("", file.enum_type)
        for number, message in enumerate(file.message_type):
            yield from _describe_message(message.name, message, (4, number), note)


def _describe_enums(prefix: str, enums: Iterable[Any]) -> Iterator[str]:
    for enum in enums:
        yield f"### {prefix}{enum.name}\n\nOne of {', '.join(f'`{value.name}`' for value in enum.value)}."


def _describe_message(name: str, message: Any, path: tuple[int, ...], note: dict[Any, str]) -> Iterator[str]:
    maps = {nested.name: nested.field for nested in message.nested_type if nested.options.map_entry}

    def format_field_type(field: Any) -> str:
        short = field.type_name.rpartition(".")[2]
        if short in maps:
            return f"map of {format_field_type(maps[short][1])}"
        one = _format_link(field.type_name) or FieldDescriptorProto.Type.Name(field.type)[5:].lower()
        return f"list of {one}" if field.label == field.LABEL_REPEATED else one

    yield f"### {name}\n\n{' '.join(note[path].split())}".strip()
    yield format_table(
        "field | type | meaning",
        ((f"`{f.name}`", format_field_type(f), note[*path, 2, i]) for i, f in enumerate(message.field)),
    )
    yield from _describe_enums(f"{name}.", message.enum_type)
    for number, nested in enumerate(message.nested_type):
        if nested.name not in maps:
            yield from _describe_message(f"{name}.{nested.name}", nested, (*path, 3, number), note)


def _format_link(type_name: str, stream: bool = False) -> str:
    name = type_name.removeprefix(".genlore.v1.")
    link = f"[{name}](#{name.replace('.', '').lower()})" if name != type_name else name.rpartition(".")[2]
    return f"stream of {link}" if stream else link


def generate_database_page() -> Iterator[str]:
    yield "# The knowledge base's tables"
    yield "Query them with `sqlite3` or Datasette. Write only through genlore."
    schema = "".join(path.read_text("utf-8") for path in sorted(ROOT.glob("kb/genlore_kb/schema/*/*.sql")))
    added_columns = re.findall(
        r"((?:^-- .*\n)*)ALTER TABLE (\w+) ADD COLUMN (\w+) ([A-Z]+)", schema, re.MULTILINE
    )
    for name, purpose, body in re.findall(
        r"CREATE TABLE (\w+) \((?: -- )?(.*?)\n(.*?)\n\)", schema, re.DOTALL
    ):
        if f"DROP TABLE {name};" in schema:
            continue
        yield f"## {name}\n\n{purpose}"
        columns = re.findall(
            r"^ +\"?([a-z_]+)\"? ([A-Z]+)(?:.*?REFERENCES (\w+))?.*?(?:-- (.*))?$", body, re.MULTILINE
        )
        columns += [
            (column, sql_type, "", " ".join(comment.replace("--", "").split()))
            for comment, table_name, column, sql_type in added_columns
            if table_name == name
        ]
        columns = [column for column in columns if f"TABLE {name} DROP COLUMN {column[0]};" not in schema]
        yield format_table("column | type | refers to | meaning", ((f"`{c}`", *rest) for c, *rest in columns))
    for name, purpose in dict(re.findall(r"CREATE VIEW (\w+) AS -- (.*)", schema)).items():
        yield f"## {name} (a view)\n\n{purpose}"


OUTPUT_DIRECTORY = ROOT / "docs/reference"
HEADING = "<!-- Generated by `make docs`. -->\n"
pages = {
    "spec": generate_spec_page(),
    "commands": generate_commands_page(),
    "api": generate_api_page(),
    "database": generate_database_page(),
}
generated = {
    OUTPUT_DIRECTORY / f"{name}.md": HEADING + "\n\n".join(filter(None, parts))
    for name, parts in pages.items()
}
generated[OUTPUT_DIRECTORY / "spec.schema.json"] = json.dumps(build_json_schema(), indent=1)
sync_generated_files(
    {path: f"{text}\n".encode() for path, text in generated.items()}, OUTPUT_DIRECTORY.iterdir(), "make docs"
)
