"""The JSON Schema of specs, which editors use for completion and validation."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

from pydantic.json_schema import models_json_schema

from genlore_core.registry import load_term_types
from genlore_core.spec.models import KIND_OF_TYPE, KINDS, BaseSpec
from genlore_core.spec.terms import Term

JsonSchema: TypeAlias = dict[str, Any]


def build_json_schema() -> JsonSchema:
    """Return the schema of a spec file, including the term types of installed plugins."""
    term_types = load_term_types()
    models: list[Any] = [BaseSpec, *term_types.values()]
    for encoding_model, search_models in KINDS.values():
        models += [encoding_model, *search_models.values()]
    references, schema = models_json_schema([(model, "validation") for model in dict.fromkeys(models)])
    definitions = schema["$defs"]

    def get_reference(model: Any) -> JsonSchema:
        return references[model, "validation"]

    def get_definition_name(model: Any) -> str:
        return str(get_reference(model)["$ref"].rpartition("/")[2])

    term_schemas = {key: definitions.pop(get_definition_name(model)) for key, model in term_types.items()}
    term_schema = definitions[Term.__name__]
    term_schema["properties"] = _merge_term_properties(term_schemas, term_schema["properties"])
    root_schema: JsonSchema = definitions.pop(get_definition_name(BaseSpec))
    root_schema["properties"]["encoding"]["anyOf"] = [get_reference(model) for model, _ in KINDS.values()]
    search_by_type = [
        {
            "if": _nest_property("encoding", _nest_property("type", {"enum": _list_encoding_types(kind)})),
            "then": _nest_property("search", {"anyOf": list(map(get_reference, search_models.values()))}),
        }
        for kind, (_, search_models) in KINDS.items()
    ]
    heading = {"title": "genlore spec", "description": "A problem for genlore to solve."}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | root_schema | heading | {"allOf": search_by_type} | schema


def _merge_term_properties(term_schemas: Mapping[str, JsonSchema], common: JsonSchema) -> JsonSchema:
    """Return one set of properties for all term types: their keys, then `common`, then their options.

    The annotation `x-options` of a term type's key has the schemas of that type's own options.
    """
    keys = {}
    options: defaultdict[str, dict[str, JsonSchema]] = defaultdict(dict)
    for term_type, term_schema in term_schemas.items():
        fields = {name: field for name, field in term_schema["properties"].items() if name not in common}
        keys[term_type] = fields.pop(term_type) | {"x-options": fields}
        for name, field in fields.items():
            options[name][term_type] = field
    return keys | common | {name: _merge_option(fields) for name, fields in options.items()}


def _merge_option(fields: Mapping[str, JsonSchema]) -> JsonSchema:
    """Return the schema of an option, given its field in each term type that has it."""
    descriptions = []
    variants = []
    for term_type, field in fields.items():
        variant = dict(field)
        text = variant.pop("description", "An option.")
        descriptions.append(f"With `{term_type}`: {text[:1].lower()}{text[1:]}")
        if variant not in variants:
            variants.append(variant)
    option_schema = variants[0] if len(variants) == 1 else {"anyOf": variants}
    return option_schema | {"description": " ".join(descriptions)}


def _nest_property(name: str, schema: JsonSchema) -> JsonSchema:
    return {"properties": {name: schema}}


def _list_encoding_types(kind: str) -> list[str]:
    return [encoding_type for encoding_type, type_kind in KIND_OF_TYPE.items() if type_kind == kind]
