from datetime import datetime

import pytest
from hindsight_client import Hindsight
from hindsight_client_api.exceptions import ApiException

from recalld.config.loading import load_settings

FACT = "We deploy the shop with Nomad."


@pytest.fixture
def connect(daemon):
    compat = load_settings(daemon.home / "config.yaml").settings.compat
    return lambda key=None: Hindsight(f"http://127.0.0.1:{compat.port}", api_key=key or compat.token.get_secret_value())


@pytest.fixture
def client(connect):
    with connect() as connected:
        yield connected


def test_it_retains_recalls_and_reflects(daemon, client):
    assert client.retain("支付 Team", FACT, timestamp=datetime(2026, 3, 1, 9, 30), context="a note").success
    (found,) = client.recall("支付 Team", "deploy").results
    assert (found.text, found.type, found.mentioned_at) == (FACT, "world", "2026-03-01T09:30:00+00:00")
    answer = client.reflect("支付 Team", "What do we deploy the shop with?", include_facts=True)
    assert "Nomad" in answer.text and [fact.id for fact in answer.based_on.memories] == [found.id]
    assert daemon.texts("deploy", project="支付 team") == [FACT]
    assert client.recall("another", "deploy").results == []


def test_a_batch_with_tags_and_a_document_is_stored_once(daemon, client):
    assert client.create_bank("omp").bank_id == "omp"
    before, items = daemon.stored(), [{"content": "The kiln is hot."}, {"content": "The kiln is brick."}]
    for in_background in (True, False):
        client.retain_batch("omp", items, document_id="d", document_tags=["project:yard"], retain_async=in_background)
    assert len(client.recall("omp", "kiln", tags=["project:yard"]).results) == daemon.stored() - before == 2
    assert client.recall("omp", "kiln").results == []


def test_it_keeps_a_mental_model(client):
    made = client.create_mental_model("models", "Deploys", "How do we deploy?", id="deploys")
    assert made.mental_model_id in [model.id for model in client.list_mental_models("models").items]
    assert client.get_mental_model("models", "deploys").source_query == "How do we deploy?"


def test_it_shows_why_it_was_refused(client, connect):
    with pytest.raises(ApiException, match="is not offered by recalld"):
        client.list_memories("omp")
    with connect("wrong") as stranger, pytest.raises(ApiException, match="token is missing or wrong"):
        stranger.recall("omp", "deploy")
