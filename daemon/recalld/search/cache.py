"""Converted models, kept outside the home and shared by every daemon of the user."""

import asyncio
import fcntl
import json
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from recalld.client import layout
from recalld.errors import SetupError
from recalld.search.download import Progress, checksum_of, download
from recalld.search.models import Pretrained

_MANIFEST = "checksums.json"


def folder_of(model: Pretrained) -> Path:
    return Path(layout.model_cache()) / model.identity


def is_whole(model: Pretrained) -> bool:
    """Damaged weights can load without complaint and then give nonsense, so they are checked first."""
    folder = folder_of(model)
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    return all(checksum_of(folder / name) == checksum for name, checksum in manifest.items())


async def install(model: Pretrained, progress: Progress, source: Path | None = None) -> Path:
    """The model's folder. If need be it is made first, from the files in `source` or from a download."""
    folder = folder_of(model)
    if await asyncio.to_thread(is_whole, model):
        return folder
    try:
        async with _alone(folder):
            if await asyncio.to_thread(is_whole, model):
                return folder
            downloads = folder.with_name(f"{folder.name}.download")
            if source:
                await asyncio.to_thread(_check_source, model, source)
            else:
                await asyncio.to_thread(downloads.mkdir, exist_ok=True)
                await download(model, downloads, progress)
            await _convert(source or downloads, folder)
            await asyncio.to_thread(shutil.rmtree, downloads, ignore_errors=True)
    except OSError as error:
        raise SetupError(f"The model cannot be installed in {folder}: {error}.") from None
    return folder


@asynccontextmanager
async def _alone(folder: Path) -> AsyncIterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.5)
        yield


def _check_source(model: Pretrained, source: Path) -> None:
    for name, checksum in model.checksums.items():
        if (found := checksum_of(source / name)) != checksum:
            fault = "is missing" if found is None else "has the wrong checksum"
            raise SetupError(f"{source / name} {fault}. Get it from {model.repository} at {model.revision}.")


async def _convert(source: Path, folder: Path) -> None:
    draft = folder.with_name(f"{folder.name}.draft")
    await asyncio.to_thread(draft.mkdir, exist_ok=True)
    command = (sys.executable, "-P", "-m", "recalld.search.convert", source, draft)
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        _, complaint = await process.communicate()
    except asyncio.CancelledError:
        process.kill()
        raise
    if process.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise SetupError(f"The model could not be converted: {cause or 'it was killed; it needs 2 GB of memory'}")
    await asyncio.to_thread(_publish, draft, folder)


def _publish(draft: Path, folder: Path) -> None:
    manifest = {file.name: checksum_of(file) for file in draft.iterdir() if file.name != _MANIFEST}
    (draft / _MANIFEST).write_text(json.dumps(manifest))
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
