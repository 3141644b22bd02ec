import os
from pathlib import Path

import pytest

from recalld.client import layout
from recalld.config.example import example
from recalld.config.loading import load_settings
from recalld.config.settings import Settings
from recalld.errors import SetupError

EXAMPLE = Path(__file__).parents[2] / "config.example.yaml"
CLEAN = "# 设置\nretain:\n  every_n_turns: 5  # more\nprojects:\n  商店:\n    enabled: false\n"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("RECALLD_", "XDG_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (file := tmp_path / "config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(file).settings

    return load


def test_the_example_is_current_and_holds_the_defaults():
    assert EXAMPLE.read_text() == example()
    assert load_settings(EXAMPLE).settings.model_dump() == Settings().model_dump()


@pytest.mark.parametrize(
    "content",
    [f"\ufeff{CLEAN}", CLEAN.replace("\n", "\r\n"), CLEAN.rstrip(), f"---\n{CLEAN}\n\n", CLEAN.encode("utf-16"),
     CLEAN.replace("false", "off"), CLEAN.replace("5", '"5"'), f"{CLEAN}broker:\n  # url: mqtt://x\nlabels:\n"],
)  # fmt: skip
def test_a_file_as_people_save_it_reads_as_a_clean_one(load, content):
    loaded = load(content)
    assert loaded.model_dump() == load(CLEAN).model_dump()
    assert (loaded.retain.every_n_turns, loaded.switches("商店").enabled) == (5, False)


@pytest.mark.parametrize("content", ["", "# nothing yet\n"])
def test_an_empty_file_sets_nothing(load, content):
    assert load(content) == Settings()


@pytest.mark.parametrize("typed", ["1234", "0123", "1.10", "1e5", "1_000", "0x1F", "2024-01-02", "2024-13-45"])
def test_text_that_looks_like_a_number_or_a_date_is_kept_as_typed(load, typed):
    loaded = load(f"broker:\n  password: {typed}\nprojects:\n  {typed}:\n    enabled: false")
    assert loaded.broker.password.get_secret_value() == typed
    assert not loaded.switches(typed.lower()).enabled


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("enabled: true\nretain:\n  every_n_turns: 0", "line 3: retain.every_n_turns: .*greater than 0"),
        ("\ufeff# hi\r\nretain:\r\n  evry: 1\r\n", "line 3: retain.evry: no such setting"),
        ("retain:\n  idle_seconds: inf", "line 2: retain.idle_seconds: .*finite"),
        ("\nretain: 3", "line 2: retain: "),
        ("projects:\n  shop:\n    enabled: maybe", "line 3: projects.shop.enabled: "),
        ("projects:\n  2024:\n    enabled: maybe", "line 3: projects.2024.enabled: "),
        ("labels:\n  src/shop: shop", "line 2: labels.src/shop: must be an absolute path"),
        ("broker:\n  url: mqtt://me:hunter2@host", "line 2: broker.url: must hold no credentials"),
        ("broker:\n  password: hunter2\n  password: hunter2", "line 3: not valid YAML: .*duplicate key"),
        ("retain:\n\tevery_n_turns: 1", "line 2: YAML allows no tab"),
        ("enabled: true\t# on", "line 1: YAML allows no tab"),
        ("- enabled", "line 1: expected lines of the form"),
        ("enabled：false", "line 1: a full-width colon"),
        ("retain：\r\n\r\n  every_n_turns: 5", "line 1: a full-width colon"),
        ("llm:\n  # mine\n  api_key：hunter2", "line 3: a full-width colon"),
        ("enabled: true\nauto_recall:false\nlog_level: info", "line 2: the colon needs a space"),
        ("llm: {api_key:hunter2}", "line 1: the colon needs a space"),
        ("enabled = false", "line 1: write `key: value`"),
        ("retain:\n\u3000\u3000every_n_turns: 5", "line 2: a full-width or invisible space"),
        ("retain:\n  every_n_turns:\xa05", "line 2: a full-width or invisible space"),
        ("llm:\n  api_key: “hunter2”", "line 2: .*curly quotes"),
        *((f"llm:\n  api_key: {sign}hunter2", "line 2: a value that starts with") for sign in "*&!@%`"),
        ("hindsight:\n  tags: [a，b]", "line 2: .*full-width comma"),
        ("hindsight:\n  tags: a, b", "line 2: hindsight.tags: must be a list"),
        ("retain:\nevery_n_turns: 5", "line 2: every_n_turns: .*indented under `retain:`"),
        ("auto-recall: false", "line 1: auto-recall: .*did you mean `auto_recall`"),
        ("projects:\n  Shop: {enabled: false}\n  shop: {}", "line 3: projects.shop: the same as `Shop`"),
        ("labels:\n  /a/b: x\n  /a/b/: y", "line 3: labels./a/b/: the same as"),
        ("labels:\n  ~no-such-user/x: a", "line 2: labels.~no-such-user/x: "),
        ("enabled: true\n---\nenabled: false", "line 2: a second `---`"),
        ("enabled: true\x1a", "line 1: a control character"),
        pytest.param("a: " + "[" * 900, "line 1: it is nested too deeply", id="deep"),
        pytest.param("#" * 300_000, "can hold at most 256 KiB", id="large"),
        (CLEAN.encode("gbk"), "is not UTF-8"),
    ],
)
def test_an_error_names_the_file_line_and_key_but_no_secret(load, content, message):
    with pytest.raises(SetupError, match=f"config.yaml,? {message}") as error:
        load(content)
    assert "hunter2" not in str(error.value)


def test_a_bare_tilde_is_the_users_home(load):
    assert load("labels:\n  ~: home").labels == {Path.home(): "home"}


def test_a_variable_overrides_its_key_and_leaves_the_rest_of_the_section(load, monkeypatch):
    monkeypatch.setenv("RECALLD_RETAIN__EVERY_N_TURNS", "7")
    monkeypatch.setenv("RECALLD_PROJECTS__SHOP__AUTO_RECALL", "false")
    loaded = load("retain:\n  every_n_turns: 5\n  idle_seconds: 9")
    assert (loaded.retain.every_n_turns, loaded.retain.idle_seconds) == (7, 9)
    assert not loaded.switches("shop").auto_recall


def test_an_error_in_a_variable_names_it(load, monkeypatch):
    monkeypatch.setenv("RECALLD_RETAIN__EVERY_N_TURNS", "many")
    with pytest.raises(SetupError, match=r"^RECALLD_RETAIN__EVERY_N_TURNS: "):
        load(CLEAN)


def test_a_project_overrides_only_the_switches_that_it_names(load):
    shop = load("auto_recall: false\nauto_retain: false\nprojects:\n  Shop:\n    auto_retain: true").switches("shop")
    assert (shop.auto_recall, shop.auto_retain) == (False, True)


@pytest.mark.parametrize(
    ("variables", "home", "folder"),
    [
        ({}, "/u/.local/share/recalld", "/u/.config/recalld"),
        ({"XDG_DATA_HOME": "/d", "XDG_CONFIG_HOME": "/c"}, "/d/recalld", "/c/recalld"),
        ({"XDG_DATA_HOME": "relative", "RECALLD_HOME": ""}, "/u/.local/share/recalld", "/u/.config/recalld"),
        ({"XDG_CONFIG_HOME": "/c", "RECALLD_HOME": "~/r"}, "/u/r", "/u/r"),
    ],
)
def test_places(monkeypatch, variables, home, folder):
    for name, value in (variables | {"HOME": "/u"}).items():
        monkeypatch.setenv(name, value)
    assert (layout.home(), layout.config_file()) == (home, f"{folder}/config.yaml")
