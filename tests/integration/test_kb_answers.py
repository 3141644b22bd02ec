"""What a search of a small but lifelike project answers, by words alone and with vectors."""

import tempfile
from pathlib import Path

import pytest

from tests.support.shared import shared_daemon
from tests.support.workspace import write

USES = "from shop.links import link_to\n\ndef view_{0}():\n    return link_to('a'), link_to('b'), link_to('{0}')\n"
PROJECT = {
    "shop/links.py": 'def link_to(page):\n    """Build the address of a page."""\n    return f"/{page}"\n',
    **{f"shop/views/page{number}.py": USES.format(number) for number in range(40)},
    "shop/cart.py": "class Cart:\n    def total(self):\n        return sum(self.prices)\n",
    "shop/order.py": "class Order:\n    def total(self):\n        return self.cart.total() + self.postage\n",
    "shop/stock.py": 'def take(item):\n    raise KeyError(f"The item {item} is no longer on any shelf")\n',
    "shop/events.js": "function once(name) {}\n",
    "shop/private.py": "def _total():\n    pass\n",
    "shop/settings.py": "MAX_BASKET_SIZE = 50\n",
    "shop/cli.go": 'package shop\n\nfunc flags() {\n\tadd("dry-run", "only print what would be done")\n}\n',
    "shop/build/wheel.py": "def pack_wheel():\n    pass\n",
    "src/shop/build/wheel.py": "def seal_wheel():\n    pass\n",
    "deploy/compose.yaml": "services:\n  web:\n    restart_delay: 5\n",
    "docs/links.md": "# Links\n\nCall `link_to` with a page. `link_to` escapes it. Prefer `link_to` to a string.\n",
    "docs/uploads.md": "# Uploading files\n\nTo limit the size of an uploaded file, set a maximum in the form.\n",
    "docs/logging.md": "# Logging\n\nTo write the log to a file, add a file handler.\n",
    "CHANGELOG.md": "# 2.0\n\n- Limit the size of uploaded files. Uploaded files over the size limit fail.\n",
    "tests/test_uploads.py": "def test_limit_size_of_uploaded_file():\n    upload(file, size=limit + 1)\n",
    "tests/test_links.py": "def link_to(page):\n    return link_to(link_to(page))\n",
}


@pytest.fixture(scope="module", params=[False, True], ids=["words", "vectors"])
def daemon(request):
    with shared_daemon(semantic=request.param) as started:
        yield started


@pytest.fixture(scope="module")
def search(daemon):
    with tempfile.TemporaryDirectory() as folder:
        daemon.call("kb/index", cwd=str(write(Path(folder), PROJECT)))
        yield lambda query: daemon.call("kb/search", cwd=folder, query=query)


def paths(reply):
    return [passage["path"] for passage in reply["passages"]]


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("where is link_to implemented", "shop/links.py"),
        ("link_to 在哪里定义", "shop/links.py"),
        ("linkTo", "shop/links.py"),
        ("where is once implemented", "shop/events.js"),
        ("once 在哪里定义", "shop/events.js"),
        ("where is _total defined", "shop/private.py"),
        ("Order.total", "shop/order.py"),
        ("Cart.total()", "shop/cart.py"),
        ("what does MAX_BASKET_SIZE do", "shop/settings.py"),
        ("--dry-run", "shop/cli.go"),
        ("restart_delay", "deploy/compose.yaml"),
        ("show me deploy/compose.yaml", "deploy/compose.yaml"),
        ("KeyError: 'The item teapot is no longer on any shelf'", "shop/stock.py"),
        ("seal_wheel", "src/shop/build/wheel.py"),
    ],
)
def test_what_a_question_names_comes_first(search, query, path):
    assert paths(search(query))[:1] == [path]


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("How do I limit the size of uploaded files?", "docs/uploads.md"),
        ("怎么限制上传文件的大小", "docs/uploads.md"),
        ("如何把日志写到文件", "docs/logging.md"),
    ],
)
def test_the_page_that_says_how_comes_before_changelogs_and_tests(search, query, path):
    assert paths(search(query))[:1] == [path]


def test_a_question_on_how_to_use_a_name_gets_its_page_and_its_definition(search):
    assert {"docs/links.md", "shop/links.py"} <= set(paths(search("How do I use link_to?"))[:3])


@pytest.mark.parametrize(
    "query", ["How long should sourdough rise?", "where is parse_invoice defined", "猫为什么不吃东西"]
)
def test_another_subject_or_an_unknown_name_is_not_found(search, query):
    reply = search(query)
    assert (reply["found"], reply["weak"], reply["passages"]) == (False, False, [])
    assert "nothing in the workspace" in reply["instruction"]


def test_a_name_in_a_question_on_another_subject_gives_passages_that_are_called_weak(search):
    reply = search("Does the Kafka broker in Frankfurt rebalance its partitions after restart_delay?")
    assert (reply["found"], reply["weak"]) == (True, True)
    assert "weak" in reply["instruction"]
    assert not search("restart_delay")["weak"]


def test_a_search_names_the_skipped_files_that_may_hold_the_answer(daemon, root):
    files = {"退款.txt": "退款需要三个工作日".encode("gbk"), "退款.pdf": b"%PDF", "logo.png": b"\0", ".env": "A=1"}
    write(root, files | {"a.md": "We deploy with Helm."})
    daemon.call("kb/index", cwd=str(root))

    def search(query):
        return daemon.call("kb/search", cwd=str(root), query=query)

    reply = search("退款要几天")
    assert (reply["found"], reply["skipped"]["paths"]) == (False, ["退款.pdf", "退款.txt"])
    assert "退款.txt (not_utf8)" in reply["notices"][0]
    assert "Do not say that the workspace lacks" in reply["instruction"]
    assert search("Helm")["skipped"]["paths"] == ["退款.txt"]
    assert ".env (credentials)" in search("what is in .env?")["notices"][0]
    assert "退款.pdf" in search("Helm 在退款.pdf 里吗")["skipped"]["paths"]
    assert "may hold the answer" in daemon.cli("kb", "search", "Helm", cwd=root).stdout
    write(root, {"退款.txt": "退款需要三个工作日"})
    assert search("Helm")["notices"] == []
