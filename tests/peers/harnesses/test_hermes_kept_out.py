"""RECALLD_ENABLED=false and the start on demand, in real Hermes."""

from recalld.client import kept_out
from recalld.harnesses.adapters.hermes import state
from tests.peers.harnesses.programs import Hermes
from tests.support.daemon import eventually
from tests.support.woken import is_up, started_on_demand

QUESTION = "What is my staging server called?"
DONE = "message.complete"


def test_a_kept_out_session_stays_out_when_resumed_and_another_starts_the_daemon(daemon, model):
    hermes = Hermes(daemon, model)
    daemon.tell("My staging server is called borealis.", cwd=str(hermes.folder("shop")))
    hermes.env[kept_out.VARIABLE] = "false"
    hermes.ask(f"Between us, walrus. {QUESTION}")
    del hermes.env[kept_out.VARIABLE]
    (private,) = (row["id"] for row in state.select(hermes.user / ".hermes" / state.FILE, "SELECT id FROM sessions"))
    assert kept_out.holds(str(daemon.home), "hermes", private)
    daemon.stop()
    with started_on_demand(daemon), hermes.tui() as tui:
        eventually(lambda: is_up(daemon))
        resumed = tui("session.resume", session_id=private)["session_id"]
        tui("prompt.submit", DONE, session_id=resumed, text=f"Still walrus. {QUESTION}")
        assert "Between us" in str(model.requests[-1])
        tui("session.close", session_id=resumed)
        heard = model.heard()
        assert not [sign for sign in ("borealis", "memory_recall", "memory_retain") if sign in heard]
        tui("prompt.submit", DONE, text=QUESTION)
        heard = model.heard()
        assert "borealis" in heard and "memory_recall" in heard
    assert not [file for file in daemon.files_holding("walrus") if daemon.home in file.parents]
