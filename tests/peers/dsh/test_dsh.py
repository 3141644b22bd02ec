"""The plugin in real dsh, against a mock model."""

import itertools
import json

import pytest

from recalld.actions.tools import tools_on_offer
from recalld.client import kept_out
from recalld.config.settings import Settings
from recalld.serve.tool_schemas import INSTRUCTIONS
from tests.support.daemon import PROGRAMS, eventually
from tests.support.spool import age_the_spool
from tests.support.woken import is_up, started_on_demand

FACT = "My staging server is called borealis."
QUESTION = "What is my staging server called?"
DSH_KEYWORDS = {"type", "enum", "const", "items", "description", "default"}
USUAL_TOOLS = set(tools_on_offer(Settings()))


def tell(daemon):
    (daemon.root / "atlas").mkdir(exist_ok=True)
    daemon.tell(FACT, cwd=str(daemon.root / "atlas"))


def only_session(dsh):
    (folder,) = dsh.home.glob("sessions/*/*")
    return folder.name


def prefix(model):
    return model.requests[-1]["system"], model.requests[-1]["tools"]


def test_a_fact_reaches_the_next_session_and_no_other_project(dsh, daemon, model):
    assert "recalld" not in dsh.ask(FACT).stderr
    first = prefix(model)
    eventually(lambda: daemon.texts("staging", project="atlas"), 30)  # Sooner than an idle batch, and with no flush.
    dsh.ask(QUESTION)
    (block,) = model.injected()
    assert FACT in block
    assert prefix(model) == first
    dsh.ask(QUESTION, project="other")
    assert "borealis" not in json.dumps(model.requests[-1])
    daemon.flush()
    assert daemon.stored() == 6


def test_a_fact_reaches_a_new_session_while_the_first_is_still_open(dsh, model):
    dsh.converse(FACT, "/new", "Hello.", "/new", QUESTION)  # The session between gives a loaded machine time.
    assert FACT in model.injected()[0]


def test_an_aborted_turn_is_not_retained(dsh, daemon):
    dsh.add_bystander(cancel="at once")
    dsh.ask(FACT, status=1)
    daemon.flush()
    assert daemon.stored() == 0
    assert daemon.status()["skipped"]["aborted"] == 1


def test_tools_work_in_the_sessions_project(dsh, daemon, model):
    model.script = [
        ("memory_retain", {"content": "部署服务器叫 borealis"}),
        ("memory_recall", {"query": "部署服务器"}),
        ("memory_retain", {"content": "A stray fact.", "project": "other"}),
    ]
    model.before_answering = daemon.flush  # A retain waits only a moment for its fact to be indexed.
    dsh.ask("Go.")
    retained, recalled, refused = map(json.loads, model.tool_results())
    assert retained["ok"]
    assert [memory["text"] for memory in recalled["memories"]] == ["部署服务器叫 borealis"]
    assert refused["error"] == "unknown_argument"
    assert daemon.texts("borealis", project="atlas") == ["部署服务器叫 borealis"]
    assert set(model.tools()) >= USUAL_TOOLS
    fields = [field for name in USUAL_TOOLS for field in model.tools()[name]["input_schema"]["properties"].values()]
    assert {keyword for field in fields for keyword in field} <= DSH_KEYWORDS
    assert json.dumps(INSTRUCTIONS)[1:-1] in json.dumps(model.requests[-1]["system"])


def test_with_the_daemon_stopped_a_turn_completes_and_is_retained_later(dsh, daemon, model):
    daemon.stop()
    model.script = [("memory_status", {})]
    assert "Noted." in dsh.ask(f"{FACT} DB_PASSWORD=hunter2024").stdout
    assert json.loads(model.tool_results()[0])["error"] == "daemon_down"
    assert set(model.tools()) >= USUAL_TOOLS
    age_the_spool(daemon.home, 3700)
    resumed = ("--session-id", only_session(dsh))
    assert "down for over an hour" in dsh.ask(*resumed, "And now?").stderr
    assert "Tell the user, in one line: recalld has been down" in json.dumps(model.requests[-1])
    assert "down for over an hour" not in dsh.ask(*resumed, "And again?").stderr
    assert not [file for file in daemon.files_holding("hunter2024") if daemon.home in file.parents]
    daemon.start().flush()
    assert daemon.texts("staging", project="atlas") == [f"{FACT} DB_PASSWORD=[redacted]"]
    assert daemon.stored() == 6  # The resumed history was not published again.


def test_with_the_daemon_frozen_a_turn_completes_and_is_retained_later(dsh, daemon):
    with daemon.frozen():
        assert "Noted." in dsh.ask(FACT).stdout
    daemon.flush()
    assert daemon.texts("staging", project="atlas") == [FACT]
    assert daemon.stored() == 2


@pytest.mark.parametrize("profile", ["sdk", "sdk-minimal"])
def test_a_long_lived_process_is_given_a_fact_once(dsh, daemon, model, profile):
    tell(daemon)
    dsh.converse(QUESTION, QUESTION, profile=profile)
    assert len(model.injected()) == 1
    assert set(model.tools()) >= USUAL_TOOLS
    daemon.flush()
    assert daemon.stored() == 5


def test_it_works_in_the_acp_profile(dsh, daemon, model):
    tell(daemon)
    with dsh.serving("acp") as process:

        def call(method, **params):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            replies = (json.loads(line) for line in process.stdout if line.startswith("{"))
            return next(reply for reply in replies if reply.get("id") == method)["result"]

        call("initialize", protocolVersion=1, clientCapabilities={})
        session = call("session/new", cwd=str(daemon.root / "atlas"), mcpServers=[])["sessionId"]
        call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": QUESTION}])
    assert FACT in model.injected()[0]  # The session's folder counts, not that of the process.
    assert set(model.tools()) >= USUAL_TOOLS


def test_it_loads_in_the_web_profile(dsh):
    dsh.configure(unheard_of=True)  # Its complaint shows that the plugin ran.
    with dsh.serving("web", "--no-open", "--host", "127.0.0.1", "--port", "0") as process:
        lines = list(itertools.takewhile(lambda line: not line.startswith("dsh web:"), process.stdout))
        assert process.poll() is None
    (mention,) = [line for line in lines if line.startswith("recalld")]
    assert "unheard_of" in mention


@pytest.mark.parametrize("resumed", [False, True])
def test_a_fact_is_given_again_after_compaction(dsh, daemon, model, resumed):
    tell(daemon)
    dsh.add_bystander(compact=True)
    model.script = [("memory_status", {}), "A summary."]
    long_question = f"{QUESTION} {'. ' * 2000}"
    if resumed:
        dsh.ask(long_question)
        dsh.ask("--session-id", only_session(dsh), QUESTION)
    else:
        dsh.converse(long_question, QUESTION)
    before, after = map(json.dumps, model.requests[-2:])
    assert "A summary." in before
    assert FACT not in before
    assert FACT in after


def test_a_name_clash_loses_only_that_tool(dsh, model):
    dsh.add_bystander(claim="memory_recall")
    assert "memory_recall is left out" in dsh.ask("Go.").stderr
    assert model.tools()["memory_recall"]["description"] == "Not ours."
    assert set(model.tools()) >= USUAL_TOOLS


def test_memory_works_with_no_tools(dsh, daemon, model):
    tell(daemon)
    dsh.configure(tools=False)
    dsh.ask(QUESTION)
    assert FACT in model.injected()[0]
    assert not USUAL_TOOLS & set(model.tools())
    assert "long-term memory" not in json.dumps(model.requests[-1]["system"])


def test_dsh_can_use_the_mcp_server_instead(dsh, daemon, model):
    tell(daemon)
    dsh.configure(tools=False)
    server = {"serverName": "recalld", "transport": "stdio", "command": str(PROGRAMS / "recalld"), "args": ["mcp"]}
    config = server | {"env": {"RECALLD_HOME": str(daemon.home)}}
    dsh.rows.append({"insert": [{"id": "mcp", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]})
    model.script = [("mcp__recalld__memory_recall", {"query": "staging server"})]
    dsh.ask("Go.")
    assert json.loads(model.tool_results()[0])["memories"][0]["text"] == FACT


def test_a_kept_out_session_stays_out_and_its_resuming_starts_the_daemon(dsh, daemon, model):
    tell(daemon)
    dsh.env[kept_out.VARIABLE] = "false"
    dsh.ask(f"Between us, walrus. {QUESTION}")
    del dsh.env[kept_out.VARIABLE]
    daemon.stop()
    with started_on_demand(daemon):
        model.before_answering = lambda: eventually(lambda: is_up(daemon))
        model.script = [("memory_recall", {"query": "staging server"})]
        dsh.ask("--session-id", only_session(dsh), QUESTION)
        daemon.flush()
        assert daemon.stored() == 1
    assert kept_out.holds(str(daemon.home), "dsh", only_session(dsh))
    assert not [request for request in model.requests if USUAL_TOOLS & {tool["name"] for tool in request["tools"]}]
    assert "borealis" not in json.dumps(model.requests) and "long-term memory" not in json.dumps(model.requests)
    assert not [file for file in daemon.files_holding("walrus") if daemon.home in file.parents]
