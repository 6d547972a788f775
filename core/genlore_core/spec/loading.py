"""From a spec's text to a validated `Spec`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from pydantic import ValidationError

from genlore_core import limits
from genlore_core.errors import DiagnosticCollector, InputError, SourceLocation, format_suggestion
from genlore_core.memory import reserve_memory
from genlore_core.spec.document import MappingNode, apply_override, read_document
from genlore_core.spec.models import KIND_OF_TYPE, KINDS, BaseSpec, Spec
from genlore_core.spec.validation import Model, build_diagnostics, validate_document

_BYTES_PER_CHARACTER = 200
"""The peak memory of the YAML nodes, the models and the formulas' syntax trees."""
DEFAULT_NAME = "spec"
"""The name, and so the collection, of a spec that has neither `name` nor a file name."""


@dataclass(frozen=True)
class SpecText:
    """A spec as the caller sent it. `file` only names it in messages."""

    text: str
    file: str = DEFAULT_NAME
    overrides: Sequence[str] = ()


def load_spec(source: SpecText, diagnostics: DiagnosticCollector | None = None) -> Spec[Any]:
    """Parse the spec, apply its overrides and validate its structure.

    If `diagnostics` is given, errors in single terms and keys are added to it and the spec is returned
    without them, so that the caller can validate the rest against the data.
    """
    collector = diagnostics or DiagnosticCollector()
    character_count = len(source.text) + sum(map(len, source.overrides))
    reserve_memory(_BYTES_PER_CHARACTER * min(character_count, 2 * limits.MAX_SPEC_BYTES), "the spec")
    document = read_document(source.text, source.file)
    if not isinstance(document, MappingNode):
        raise InputError(
            "a spec has keys such as `data`, `encoding` and `fitness`", SourceLocation(source.file, 1, 1)
        )
    for assignment in source.overrides:
        with collector.collect():
            _check_let_is_used(assignment, source, document)
            apply_override(document, assignment)

    base_spec = _validate_partially(BaseSpec, document, collector)
    encoding = search = None
    with collector.collect(document):
        if document.get("encoding") is not None:
            encoding_model, search_models = KINDS[_select_by_tag(document["encoding"], "type", KIND_OF_TYPE)]
            encoding = _validate_partially(encoding_model, document["encoding"], collector)
            search = search_models["memetic"]()
            if (section := document.get("search")) is not None:
                model = _select_by_tag(section, "algorithm", search_models, "memetic")
                search = _validate_partially(model, section, collector) or search
    if base_spec:
        for term in base_spec.constraints:
            for key in ("weight", "priority"):
                if key in term.model_fields_set:
                    collector.add(
                        f"a constraint has no {key}; move the term to `fitness`", term.get_key_location(key)
                    )
    if not (base_spec and encoding and diagnostics):
        collector.raise_if_any()
    assert base_spec

    name = base_spec.name or PurePath(source.file).stem or DEFAULT_NAME
    sections: dict[str, Any] = dict(base_spec, name=name, collection=base_spec.collection or name)
    sections.update(encoding=encoding, search=search)
    spec: Spec[Any] = Spec.model_construct(**sections)
    spec._source = document
    return spec


def _check_let_is_used(assignment: str, source: SpecText, document: MappingNode) -> None:
    """Reject an override of a `let` name that the spec never uses, which is probably a typo."""
    key = assignment.partition("=")[0]
    section, _, name = key.partition(".")
    values = [source.text, *(other.partition("=")[2] for other in source.overrides)]
    if section == "let" and name and not any(re.search(rf"\b{re.escape(name)}\b", text) for text in values):
        defined_names = document["let"] if isinstance(document.get("let"), dict) else ()
        raise InputError(
            f'nothing in the spec uses "{name}"{format_suggestion(name, defined_names)}',
            SourceLocation(f"--set {key}"),
        )


def _select_by_tag(section: Any, key: str, choices: dict[str, Any], default: str | None = None) -> Any:
    if not isinstance(section, dict):
        raise InputError(f"expected keys and values here, such as {{{key}: {next(iter(choices))}}}", section)
    tag = section.get(key) or default
    if not isinstance(tag, str):
        raise InputError(f'"{key}" is missing{format_suggestion("", choices)}', section)
    if tag not in choices:
        raise InputError(f'unknown {key} "{tag}"{format_suggestion(tag, choices)}', tag)
    return choices[tag]


def _validate_partially(
    model: type[Model], document: dict[str, Any], diagnostics: DiagnosticCollector
) -> Model | None:
    """Return the model without its unknown keys and invalid terms, or None if the rest is invalid."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        diagnostics.diagnostics += build_diagnostics(error, document)
        paths = {details["loc"][:2] for details in error.errors()}
        unknown = {details["loc"] for details in error.errors() if details["type"] == "unknown_key"}
    if any(isinstance(document.get(str(path[0])), dict) and len(path) == 1 for path in unknown):
        return None  # a misspelt section: everything that relies on it would be reported too
    valid_part = {key: value for key, value in document.items() if (key,) not in unknown}
    for section in ("fitness", "constraints"):
        if isinstance(valid_part.get(section), list):
            valid_part[section] = [
                term for i, term in enumerate(valid_part[section]) if (section, i) not in paths
            ]
    try:
        return validate_document(model, valid_part)
    except InputError:
        return None
