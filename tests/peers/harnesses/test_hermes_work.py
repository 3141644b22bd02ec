"""Files and commands on their way from one session of real Hermes to the next."""

from tests.peers.dsh.test_dsh_work import ANSWER, CHECK, FAILING, REQUEST, WORKING, work_in
from tests.peers.harnesses.model import OwnTool
from tests.peers.harnesses.programs import Hermes
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live

PATCH = "*** Begin Patch\n*** Add File: web/notes.txt\n+Refunds\n*** End Patch"


def test_a_turns_work_reaches_the_next_session(daemon, model, make_daemon):
    hermes = Hermes(daemon, model)
    (hermes.folder("shop") / "check.sh").write_text(CHECK)
    model.script = [
        OwnTool("write_file", {"path": "refund.py", "content": "rate = 1\n"}),
        OwnTool("patch", {"path": "check.sh", "old_string": "not there", "new_string": "x"}),
        OwnTool("patch", {"path": "refund.py", "old_string": "1", "new_string": "2"}),
        OwnTool("patch", {"mode": "patch", "patch": PATCH}),
        OwnTool("terminal", {"command": FAILING}),
        OwnTool("terminal", {"command": WORKING}),
        OwnTool("terminal", {"command": "sh -n ../check.sh", "workdir": str(hermes.folder("shop") / "web")}),
        OwnTool("terminal", {"command": "sh -nu ../check.sh"}),
    ]
    model.answer = ANSWER  # Hermes asks again after edits that it has not seen tested.
    with hermes.tui() as tui:
        tui("prompt.submit", "message.complete", text=REQUEST)
        eventually(lambda: daemon.flush() or daemon.stored())  # Hermes hands the turn over in the background.
        tui("session.close")
    model.heard()
    model.answer = "Understood."
    hermes.ask("Continue where we left off.")
    heard = model.heard()
    assert all(part in heard for part in (REQUEST, ANSWER, "refund.py", WORKING))
    assert FAILING not in heard

    backfilled = make_daemon().start()
    assert_backfill_matches_live(daemon, backfilled)
    ((session,),) = daemon.sql("SELECT session FROM memories WHERE text = ?", REQUEST)
    runs = [
        (FAILING, False),
        (WORKING, True),
        *((f"cd web && sh {flags} ../check.sh", True) for flags in ("-n", "-nu")),
    ]
    work = [(["refund.py", "web/notes.txt"], [{"command": command, "ok": ok} for command, ok in runs])]
    assert work_in(daemon, session) == work_in(backfilled, session) == work
