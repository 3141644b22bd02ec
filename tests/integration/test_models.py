"""Downloading and installing models, against a mirror on loopback."""

import hashlib
import json
import shutil

import pytest
from aiohttp import web

from recalld.errors import SetupError
from recalld.search import cache
from recalld.search.download import download
from recalld.search.models import GRANITE, Pretrained
from tests.support.daemon import eventually

WEIGHTS = bytes(range(256)) * 4096
MODEL = Pretrained("maker/tiny", "abc", {"weights": hashlib.sha256(WEIGHTS).hexdigest()})


@pytest.fixture
async def mirror(tmp_path, monkeypatch):
    """Gives its address and the requests that it has had."""
    (tmp_path / "served").write_bytes(WEIGHTS)
    requests = []

    async def serve(request):
        requests.append(request)
        return web.FileResponse(tmp_path / "served")

    app = web.Application()
    app.router.add_get("/maker/tiny/resolve/abc/weights", serve)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    address = f"http://127.0.0.1:{runner.addresses[0][1]}"
    monkeypatch.setenv("HF_ENDPOINT", f"{address}/")
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    yield address, requests
    await runner.cleanup()


async def test_a_download_resumes_and_reports_progress(mirror, tmp_path):
    (tmp_path / "weights").write_bytes(WEIGHTS[:1000])
    seen = []
    await download(MODEL, tmp_path, lambda *progress: seen.append(progress))
    assert (tmp_path / "weights").read_bytes() == WEIGHTS
    assert [request.headers["Range"] for request in mirror[1]] == ["bytes=1000-"]
    assert seen[-1] == ("weights", len(WEIGHTS), len(WEIGHTS))


async def test_a_download_goes_through_the_proxy(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setenv("http_proxy", mirror[0])
    await download(MODEL, tmp_path, lambda *_: None)
    assert [request.headers["Host"] for request in mirror[1]] == ["127.0.0.1:9"]


@pytest.mark.parametrize("kept", [1000, len(WEIGHTS)])
async def test_a_spoilt_download_is_refused_and_the_next_try_is_clean(mirror, tmp_path, kept):
    (tmp_path / "weights").write_bytes(b"x" * kept)
    with pytest.raises(SetupError, match="wrong checksum"):
        await download(MODEL, tmp_path, lambda *_: None)
    await download(MODEL, tmp_path, lambda *_: None)
    assert (tmp_path / "weights").read_bytes() == WEIGHTS


async def test_a_missing_file_names_the_status(mirror, tmp_path):
    with pytest.raises(SetupError, match="HTTP 404"):
        await download(Pretrained("maker/other", "abc", MODEL.checksums), tmp_path, lambda *_: None)


@pytest.fixture
def without_model(make_daemon):
    daemon = make_daemon(semantic=True)
    daemon.env["XDG_CACHE_HOME"] = str(daemon.root / "cache")
    return daemon, daemon.root / "cache/recalld/models" / GRANITE.identity


def test_keywords_serve_while_the_model_is_missing_and_it_is_taken_up_once_installed(without_model):
    daemon, folder = without_model
    daemon.start().tell("My staging server is called atlas.")
    status = daemon.status()
    assert (status["semantic"], status["healthy"]) == ("failed", False)
    assert "recalld model install --from" in json.dumps(status["findings"])
    assert "atlas" in daemon.context("what is my staging server called?")["text"]
    folder.symlink_to(cache.folder_of(GRANITE))
    eventually(lambda: daemon.status()["semantic"] == "ready")
    daemon.flush()
    assert daemon.texts("预发服务器叫什么名字") == ["My staging server is called atlas."]


def test_damaged_weights_are_not_used(without_model):
    daemon, folder = without_model
    shutil.copytree(cache.folder_of(GRANITE), folder)
    with (folder / "model.bin").open("r+b") as weights:
        weights.seek(50_000_000)
        weights.write(b"\0" * 4096)
    assert daemon.start().status()["semantic"] == "failed"


def test_installing_from_a_folder_names_the_file_that_is_wrong(without_model):
    daemon, _ = without_model
    done = daemon.cli("model", "install", "--from", daemon.root)
    assert done.returncode == 1
    assert "config.json is missing" in done.stderr
