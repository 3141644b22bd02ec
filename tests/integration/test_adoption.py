"""`recalld hindsight adopt` takes over another client's settings."""

import pytest

from recalld.config.loading import load_settings

OMP = """\
memory:
  backend: hindsight
hindsight:
  apiUrl: http://127.0.0.1:8888/
  apiToken: s3cret-token
  bankId: shared
  recallTypes:
    - observation
  retainMode: last-turn
"""
PLUGIN = """\
- insert:
    - id: other
      name: other
      config: {path: !!js process.cwd()}
    - id: hindsight-memory
      name: dsh-hindsight-memory
      config: {bankId: replaced}
- id: hindsight-memory
  config:
    scoping: per-project
    bankIdPrefix: 团队
    writeEnabled: false
    hygieneProjectMaxObservations: 12
"""


@pytest.fixture
def user(make_daemon):
    return make_daemon()


def has(user, path, text):
    file = user.root / "user" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


def settings(user):
    return load_settings(user.home / "config.yaml").settings


def test_omps_settings_are_taken_with_its_variables_and_its_key_is_not_shown(user):
    has(user, ".omp/agent/config.yml", "\ufeff" + OMP.replace("\n", "\r\n"))
    user.configure("# Mine.\nlog_level: debug  # for now\n")
    env = user.env | {"HINDSIGHT_SCOPING": "global"}
    assert "Nothing was written" in user.cli("hindsight", "adopt", "--dry-run", env=env).stdout
    assert settings(user).backend == "embedded"

    printed = user.cli("hindsight", "adopt", env=env).stdout
    assert "s3cret" not in printed and "Not taken over: retainMode" in printed
    taken = settings(user).hindsight
    assert (settings(user).backend, taken.url, taken.bank_id) == ("hindsight", "http://127.0.0.1:8888", "shared")
    assert (taken.scoping, taken.types, taken.api_key.get_secret_value()) == (
        "global",
        ("observation",),
        "s3cret-token",
    )
    assert (user.home / "config.yaml").read_text().startswith("# Mine.\nlog_level: debug  # for now\n")


def test_where_omp_and_the_plugin_differ_the_user_chooses(user):
    has(user, ".omp/agent/config.yml", OMP)
    has(user, ".dsh/profiles/web/cordis.patch.yml", PLUGIN)
    user.configure("hindsight:\n  url: https://elsewhere.example\n  api_key: key-of-elsewhere\n")
    assert "different banks" in user.cli("hindsight", "adopt").stderr
    assert user.cli("hindsight", "adopt", "dsh-hindsight-memory").returncode == 0
    taken = settings(user)
    assert (taken.hindsight.bank_id, taken.hindsight.bank_id_prefix) == ("shared", "团队")
    assert (taken.hindsight.api_key, taken.write_enabled, taken.consolidation.project_cap) == (None, False, 12)


def test_a_plugin_at_its_defaults_beside_omp_needs_no_choice(user):
    has(user, ".omp/agent/config.yml", OMP)
    has(user, ".dsh/profiles/web/package.json", '{"dependencies": {"dsh-hindsight-memory": "1"}}')
    assert "From dsh-hindsight-memory" in user.cli("hindsight", "adopt").stdout
    assert settings(user).hindsight.api_key.get_secret_value() == "s3cret-token"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OMP.replace("backend: hindsight", "backend: off"), "Found no omp"),
        (OMP + "  scoping: per-user\n", "hindsight.scoping"),
        (OMP + "  apiToken: s3cret-again\n", "line 10: not valid YAML"),
    ],
)
def test_settings_that_cannot_be_taken_are_explained_and_nothing_is_written(user, text, cause):
    result = user.cli("hindsight", "adopt", "--file", has(user, "elsewhere.yml", text))
    assert result.returncode == 1 and cause in result.stderr and "s3cret" not in result.stderr
    assert not (user.home / "config.yaml").exists()


def test_setup_offers_to_adopt_and_does_so_only_if_the_user_agrees(user):
    has(user, ".omp/agent/config.yml", OMP)
    for answer, backend in (("n", "embedded"), ("y", "hindsight")):
        assert "Hindsight server of omp?" in user.cli("setup", input=f"{answer}\n" + "n\n" * 9).stdout
        assert settings(user).backend == backend
