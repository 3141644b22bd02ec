"""Describe the actions as an OpenAPI document."""

import functools
import inspect
import json
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from recalld import __version__
from recalld.actions.base import Action, all_actions
from recalld.actions.tools import Schema


class Failure(BaseModel):
    """The body of every error answer."""

    model_config = ConfigDict(use_attribute_docstrings=True, extra="allow")

    ok: bool
    error: str
    """A stable code in snake_case."""
    message: str
    """The cause and the remedy."""


@functools.cache
def document() -> str:
    actions = all_actions()
    models: list[tuple[str, JsonSchemaMode, TypeAdapter[Any]]] = [("", "serialization", TypeAdapter(Failure))]
    for action in actions:
        models.append((action.name, "validation", TypeAdapter(action.request)))
        models.append((action.name, "serialization", TypeAdapter(action.reply)))
    schemas, shared = TypeAdapter.json_schemas(models, ref_template="#/components/schemas/{model}")
    return json.dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "recalld", "version": __version__, "description": "Served on the Unix socket api.sock."},
            "paths": {f"/v1/{action.name}": {action.method.lower(): _operation(action, schemas)} for action in actions},
            "components": {"schemas": shared["$defs"]},
        }
    )


def _operation(action: Action, schemas: dict[tuple[str, JsonSchemaMode], Schema]) -> Schema:
    operation: Schema = {
        "operationId": action.name.replace("/", "_").replace("-", "_"),
        "description": inspect.getdoc(action.run) or "",
        "responses": {
            str(action.status): {"description": "Success", **_json(schemas[action.name, "serialization"])},
            "default": {"description": "Failure", **_json(schemas["", "serialization"])},
        },
    }
    if action.internal:
        operation["x-internal"] = True
    if action.method == "POST":
        operation["requestBody"] = _json(schemas[action.name, "validation"])
    return operation


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
