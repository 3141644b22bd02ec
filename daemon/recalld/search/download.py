"""Fetch a model's files from the hub or its mirror, resuming where an earlier try stopped."""

import asyncio
import hashlib
import os
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import aiohttp

from recalld.errors import SetupError, cause_of
from recalld.search.models import Pretrained

# Called with a file's name, its bytes so far and its size.
Progress = Callable[[str, int, int], None]

_HUB = "https://huggingface.co"
_TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=180)
_CHUNK_BYTES = 1024 * 1024


async def download(model: Pretrained, folder: Path, progress: Progress) -> None:
    endpoint = (os.environ.get("HF_ENDPOINT") or _HUB).rstrip("/")
    async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
        for name, checksum in model.checksums.items():
            file = folder / name
            if await asyncio.to_thread(checksum_of, file) == checksum:
                continue
            try:
                await _fetch(session, f"{endpoint}/{model.repository}/resolve/{model.revision}/{name}", file, progress)
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = f"HTTP {error.status}" if isinstance(error, aiohttp.ClientResponseError) else cause_of(error)
                raise SetupError(f"{name} of {model.repository} could not be downloaded: {cause}.") from None
            if await asyncio.to_thread(checksum_of, file) != checksum:
                await asyncio.to_thread(file.unlink)
                raise SetupError(f"The download of {name} of {model.repository} has the wrong checksum.")


def checksum_of(file: Path) -> str | None:
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


async def _fetch(session: aiohttp.ClientSession, url: str, file: Path, progress: Progress) -> None:
    with await asyncio.to_thread(file.open, "ab") as stream:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={stream.tell()}-"} if stream.tell() else {})
        async with session.get(url, headers=headers) as response:
            if response.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # The file is whole but wrong, which the checksum will show.
            response.raise_for_status()
            done = stream.tell() if response.status == HTTPStatus.PARTIAL_CONTENT else stream.truncate(0)
            size = done + (response.content_length or 0)
            async for chunk in response.content.iter_chunked(_CHUNK_BYTES):
                done += await asyncio.to_thread(stream.write, chunk)
                progress(file.name, done, max(size, done))
