import json
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel

import recalld
from recalld.actions.tools import _input_schema, listings, tools_on_offer
from recalld.serve.tool_schemas import render

SHIPPED = Path(recalld.__file__).parent / "harnesses" / "dsh" / "tools.json"


def test_the_shipped_file_is_current():
    assert SHIPPED.read_text(encoding="utf-8") == render() + "\n", "run `make generated`"


def test_no_tool_lets_a_model_choose_where_it_works():
    for listing in listings(None):
        assert not {"cwd", "project", "tag", "tags", "bank", "bank_id"} & set(listing.input_schema["properties"])


def test_every_tool_can_be_called_with_its_arguments_alone():
    for tool, action in tools_on_offer(None).values():
        required = {field.alias or name for name, field in action.request.model_fields.items() if field.is_required()}
        assert required <= {*tool.arguments, "cwd"}
        assert not (tool.read_only and tool.destructive)


def test_schemas_stand_alone():
    assert "$ref" not in json.dumps([listing.input_schema for listing in listings(None)])


def test_nested_and_optional_fields_are_spelt_out():
    class Colour(StrEnum):
        RED = "red"

    class Part(BaseModel):
        title: Colour

    class Request(BaseModel):
        hidden: int
        title: str
        parts: list[Part] | None = None

    part = {"type": "object", "properties": {"title": {"type": "string", "enum": ["red"]}}, "required": ["title"]}
    assert _input_schema(Request, ("title", "parts")) == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "parts": {"type": "array", "items": part}},
        "required": ["title"],
        "additionalProperties": False,
    }
