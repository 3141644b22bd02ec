"""Serve the tools to a harness."""

from pathlib import Path

from recalld.cli.groups import app
from recalld.cli.options import Cwd
from recalld.paths import expanded


@app.command()
def mcp(cwd: Cwd = None) -> None:
    """Serve the memory tools over MCP on standard input and output. The working folder names the project."""
    import asyncio

    from recalld.serve.mcp import serve

    asyncio.run(serve(expanded(cwd or Path()).resolve()))
