"""Turn Markdown into a tree that the page builds elements from, so that no stored text is ever parsed as HTML."""

import asyncio
from typing import Annotated

from aiohttp import web
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import BaseModel, Field

from recalld.capture.payload import read_json, validated
from recalld.serve.http import read_body

# Text, or an element as [tag, child, ...].
Node = str | list["Node"]

# Links and images stay as they were typed, since a memory must not make the browser fetch anything.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink", "reference"])
_MOST_CHARS = 100_000
_DEEPEST = 18  # The parser drops what is nested 20 deep.


class _Source(BaseModel):
    text: Annotated[str, Field(max_length=_MOST_CHARS)]


async def render(request: web.Request) -> web.Response:
    source = await read_body(request, lambda body: validated(_Source, read_json(body)))
    return web.json_response({"ok": True, "nodes": await asyncio.to_thread(tree_of, source.text)})


def tree_of(text: str) -> list[Node]:
    tokens = _PARSER.parse(text)
    if any(part.level > _DEEPEST for token in tokens for part in (token, *(token.children or ()))):
        return [["pre", text]]
    return _nodes(SyntaxTreeNode(tokens))


def _nodes(parent: SyntaxTreeNode) -> list[Node]:
    nodes: list[Node] = []
    for node in parent.children:
        if node.type in ("fence", "code_block"):
            nodes.append(["pre", node.content])
        elif node.type == "inline" or node.hidden:
            nodes += _nodes(node)
        else:
            nodes.append([node.tag, *(_nodes(node) or [node.content])] if node.tag else node.content)
    return nodes
