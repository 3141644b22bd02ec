"""The public surface: a line for each thing that programs may rely on. Run as a module, it updates the snapshot."""

import inspect
import json
import sys
from pathlib import Path

import typer.main

from recalld import client
from recalld.actions.tools import listings
from recalld.app.targets import all_targets
from recalld.cli.main import application
from recalld.config.settings import Settings
from recalld.serve import openapi

SNAPSHOT = Path(__file__).with_name("surface.txt")
# A line with this word restricts callers, so here it is a new one that breaks them.
REQUIRES = " requires "


def surface():
    return sorted({*_routes(), *_tools(), *_commands(), *_settings(), *_client()})


def _fields(schema, root, path="", inside=()):
    """Gives (path, schema) for every alternative of every value in a JSON schema."""
    if reference := schema.get("$ref"):
        if reference not in inside:
            target = root
            for step in reference.split("/")[1:]:
                target = target[step]
            yield from _fields(target, root, path, (*inside, reference))
        return
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        for alternative in alternatives:
            yield from _fields(alternative, root, path, inside)
        return
    yield path, schema
    below = {f".{name}": inner for name, inner in schema.get("properties", {}).items()}
    for step, inner in (below | {"[]": schema.get("items"), ".*": schema.get("additionalProperties")}).items():
        if isinstance(inner, dict):
            yield from _fields(inner, root, path + step, inside)


def _takes(owner, schema, root):
    for path, value in _fields(schema, root):
        yield from (f"{owner}{REQUIRES}{path}.{name}" for name in value.get("required", ()))
        if path:
            yield f"{owner} takes {path} {value.get('type', 'any')}"
            yield from (f"{owner} takes {path}={choice}" for choice in value.get("enum", ()))


def _gives(owner, schema, root):
    for path, value in _fields(schema, root):
        if path and value.get("type") != "null":  # A reply that stops being null breaks no one.
            yield f"{owner} gives {path} {value.get('type', 'any')}"


def _routes():
    document = json.loads(openapi.document())
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if operation.get("x-internal"):
                continue
            yield (owner := f"route {method.upper()} {path}")
            if body := operation.get("requestBody"):
                yield from _takes(owner, body["content"]["application/json"]["schema"], document)
            for status, reply in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{owner} answers {status}"
                    yield from _gives(owner, reply["content"]["application/json"]["schema"], document)


def _tools():
    for tool in listings(None):
        yield f"tool {tool.name}"
        yield from _takes(f"tool {tool.name}", tool.input_schema, tool.input_schema)


def _commands():
    def below(command, owner):
        yield owner
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        for parameter in command.params:
            places = [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts
            for place in [*places, *parameter.secondary_opts]:
                yield f"{owner} takes {place}"
            if parameter.required:
                yield f"{owner}{REQUIRES}{places[0]}"
        for name, inner in getattr(command, "commands", {}).items():
            yield from below(inner, f"{owner} {name}")

    yield from below(typer.main.get_command(application()), "command recalld")
    yield from (f"command recalld install takes target={target.name}" for target in all_targets())


def _settings():
    schema = Settings.model_json_schema()
    yield "settings"
    yield from _takes("settings", schema, schema)


def _client():
    def of_function(owner, function):
        yield owner
        parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
        for place, parameter in enumerate(parameters, 1):
            positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
            yield f"{owner} takes {parameter.name}" + (f" at {place}" if positional else "")
            if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD:
                yield f"{owner}{REQUIRES}{parameter.name}"

    yield from (f"client {name}" for name in client.__all__)
    yield from of_function("client redact", client.redact)
    for name, method in inspect.getmembers(client.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            yield from of_function(f"client Client.{name}", method)


def breaks(released, present):
    """What a program that was written against `released` could trip over."""
    released, present = set(released), set(present)

    def binds_old_callers(line):
        owner, _, field = line.partition(REQUIRES)
        parent = field.rpartition(".")[0]
        return (f"{owner} takes {parent} object" if parent else owner) in released

    dropped = [f"dropped: {line}" for line in released - present if REQUIRES not in line]
    demanded = [f"new: {line}" for line in present - released if REQUIRES in line and binds_old_callers(line)]
    return sorted(dropped + demanded)


if __name__ == "__main__":
    if broken := breaks(SNAPSHOT.read_text().splitlines(), surface()):
        sys.exit("\n".join(["This would break programs written against a release:", *broken]))
    SNAPSHOT.write_text("\n".join(surface()) + "\n")
