import pytest

from recalld.config.editing import change_settings
from recalld.config.example import example
from recalld.config.loading import load_settings
from recalld.config.saving import save_settings
from recalld.errors import SetupError

BANK = {("hindsight", "bank_id"): "团队"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.yaml"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "hindsight:\n  bank_id: 团队\n"),
        ("# Only\n\n# comments", "# Only\n\n# comments\nhindsight:\n  bank_id: 团队\n"),
        ("hindsight:\n    bank_id: old   # why\n\n# End\n", "hindsight:\n    bank_id: 团队   # why\n\n# End\n"),
        ("hindsight:\n  # url: x\nenabled: true\n", "hindsight:\n  bank_id: 团队\n  # url: x\nenabled: true\n"),
        ("# Top\n---\nlog_level: 'info'\n", "# Top\n---\nlog_level: 'info'\nhindsight:\n  bank_id: 团队\n"),
        ("\ufeff# é\r\nenabled: true", "\ufeff# é\r\nenabled: true\r\nhindsight:\r\n  bank_id: 团队\r\n"),
        ("hindsight:\n  tags:\n    - a\n", "hindsight:\n  tags:\n    - a\n  bank_id: 团队\n"),
        ("hindsight:\n  tags:\n  - a\n", "hindsight:\n  tags:\n  - a\n  bank_id: 团队\n"),
    ],
)
def test_a_change_leaves_the_rest_of_the_file_as_it_was(file, before, after):
    file.write_bytes(before.encode())
    assert save_settings(file, BANK)
    assert file.read_bytes().decode() == after
    assert not save_settings(file, BANK)


def test_in_the_example_only_the_changed_line_differs(file):
    file.write_text(example())
    save_settings(file, BANK)
    changed = set(file.read_text().splitlines()) - set(example().splitlines())
    assert changed == {"  bank_id: 团队"}


@pytest.mark.parametrize("tags", [["c"], [], None])
@pytest.mark.parametrize(
    "old", ["\n    - a  # Why\n    - b", "  # Why\n    - a", " [a]  # Why", "\n    # Why\n    - a"]
)
def test_the_comments_around_a_list_outlive_it(file, old, tags):
    file.write_text(f"hindsight:\n  tags:{old}\n\n# The switch\nenabled: true\n")
    save_settings(file, {("hindsight", "tags"): tags})
    assert "# The switch\n" in file.read_text() and "# Why\n" in file.read_text()
    assert load_settings(file).settings.hindsight.tags == tuple(tags or ())


@pytest.mark.parametrize("text", ["007", "no", "a: b # c", "null", "1e5", "a, b]", "“a”", "two\nlines 😀\x85\u2028"])
def test_text_that_looks_like_yaml_stays_text(file, text):
    save_settings(file, {("hindsight", "retain_context"): text})
    assert load_settings(file).settings.hindsight.retain_context == text


@pytest.mark.parametrize(
    ("before", "changes", "cause"),
    [
        ("enabled: true\n", BANK | {("retain", "every_n_turns"): 0}, "retain.every_n_turns"),
        ("enabled: true\n", {("hindsight", "bank"): "x"}, "hindsight.bank: no such setting"),
        ("enabled: true\n", {("enabled", "inner"): "x"}, "`inner` has no mapping"),
        ("enabled: [\n", BANK, "not valid YAML"),
    ],
)
def test_a_change_that_would_leave_bad_settings_is_refused_whole(file, before, changes, cause):
    file.write_text(before)
    with pytest.raises(SetupError, match=cause):
        save_settings(file, changes)
    assert file.read_text() == before


def test_a_linked_file_stays_linked_and_becomes_private(file, tmp_path):
    (real := tmp_path / "dotfiles.yaml").write_text("enabled: true\n")
    file.symlink_to(real)
    save_settings(file, BANK)
    assert file.is_symlink() and "团队" in real.read_text() and real.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("typed", ["0123", "1.10", "2024-01-02", "2024-13-45"])
def test_a_file_that_loads_can_be_saved_and_means_the_same(file, typed):
    file.write_text(f"llm:\n  api_key: {typed}\nprojects:\n  {typed}:\n    enabled: false\n")
    change_settings(file, {f"projects.{typed}.auto_recall": "no"})
    settings = load_settings(file).settings
    assert settings.llm.api_key.get_secret_value() == typed
    assert not settings.switches(typed).enabled and not settings.switches(typed).auto_recall


def test_a_variable_completes_the_file_but_hides_no_bad_value(file, monkeypatch):
    monkeypatch.setenv("RECALLD_COMPAT__TOKEN", "sesame")
    monkeypatch.setenv("RECALLD_KB__PASSAGES", "3")
    file.write_text("compat:\n  port: 8899\n  token:\n")
    assert save_settings(file, BANK) and "sesame" not in file.read_text()
    with pytest.raises(SetupError, match="passages"):
        save_settings(file, {("kb", "passages"): 0})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("llm:\n  model: |\n    a\n    b\n\n# End\n", "llm:\n  model: new\n\n# End\n"),
        ("llm:\n  model:  # none\n", "llm:\n  model: new  # none\n"),
        ("llm:  # mine\nkb:\n", "llm:  # mine\n  model: new\nkb:\n"),
        ("llm: null\n", "llm: {model: new}\n"),
        ("{llm: , kb: {}}\n", "{llm: {model: new} , kb: {}}\n"),
        ("llm: {daily_tokens: 5}  # few\n", "llm: {daily_tokens: 5, model: new}  # few\n"),
    ],
)
def test_a_value_goes_into_any_layout(file, before, after):
    file.write_text(before)
    save_settings(file, {("llm", "model"): "new"})
    assert file.read_text() == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("llm:\n  model: old  # mine\n  daily_tokens: 5\n", "llm:\n  model:  # mine\n  daily_tokens: 5\n"),
        ("llm:\r\n  model: |\r\n    old\r\nkb:\r\n", "llm:\r\n  model:\r\nkb:\r\n"),
        ("llm: {model: old}\n", "llm: {model: null}\n"),
        ("kb:\n", "kb:\n"),
    ],
)
def test_a_reset_leaves_the_key_empty(file, before, after):
    file.write_bytes(before.encode())
    change_settings(file, {"llm.model": None})
    assert file.read_bytes().decode() == after and load_settings(file).settings.llm.model is None


def test_a_change_to_one_project_does_not_reach_another_through_an_alias(file):
    file.write_text("projects:\n  a: &off {enabled: false}\n  b: *off\n  c:\n    <<: *off\n")
    with pytest.raises(SetupError, match="without aliases"):
        save_settings(file, {("projects", "b", "enabled"): True})
    assert not load_settings(file).settings.switches("c").enabled
    save_settings(file, {("projects", "c", "enabled"): True})
    assert [load_settings(file).settings.switches(label).enabled for label in "abc"] == [False, False, True]
