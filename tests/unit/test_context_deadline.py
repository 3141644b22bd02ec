import asyncio

import pytest

from recalld.backends.embedded.backend import EmbeddedBackend
from recalld.backends.hindsight.backend import HindsightBackend
from recalld.config.settings import LiveSettings, Settings
from recalld.context.builder import ContextBuilder


@pytest.mark.parametrize(
    ("backend", "setting_ms", "asked_ms", "seconds"),
    [
        (EmbeddedBackend, None, None, 1.5),
        (HindsightBackend, None, None, 8),
        (EmbeddedBackend, 4000, None, 4),
        (HindsightBackend, 4000, None, 4),
        (EmbeddedBackend, None, 200, 0.2),
        (EmbeddedBackend, None, 0, 0),
        (EmbeddedBackend, None, 9000, 1.5),
        (EmbeddedBackend, 4000, 9000, 4),
    ],
)
async def test_the_setting_or_else_the_back_end_sets_the_deadline_and_a_caller_can_only_bring_it_forward(
    monkeypatch, backend, setting_ms, asked_ms, seconds
):
    builder = ContextBuilder(LiveSettings(Settings(context={"deadline_ms": setting_ms})), backend, None, {}, None)
    with monkeypatch.context() as stopped:
        stopped.setattr(asyncio.get_running_loop(), "time", lambda: 100)
        assert builder.deadline(asked_ms) == pytest.approx(100 + seconds)
