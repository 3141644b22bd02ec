"""A mock model on loopback that streams Anthropic Messages, OpenAI Responses, chat completions and Gemini's content."""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

STALL = object()


class OwnTool(NamedTuple):
    """A call of one of the harness's own tools."""

    name: str
    arguments: dict | str
    """A text for a tool of Codex's that takes no JSON."""
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Says `answer`. It first calls recalld's tool `call` and follows `script`; with `stalled` set it says nothing."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = "Understood."
        self.call = None
        self.script = []
        """The next replies to requests that offer tools: a text, an `OwnTool`, or STALL."""
        self.stalled = False
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def heard(self):
        """Everything that was sent since the last look, as one text."""
        requests, self.requests = self.requests, []
        return json.dumps(requests, ensure_ascii=False)

    def reply_to(self, request):
        self.requests.append(request)
        if self.stalled:
            self.closing.wait()
        if self.call and request.get("tools"):
            call, self.call = self.call, None
            return call
        if self.script and _offers_tools(request):
            if (reply := self.script.pop(0)) is not STALL:
                return reply
            self.closing.wait()
        return self.answer


def _offers_tools(request):
    """Codex lists them in the input for a model that calls them from scripts."""
    return request.get("tools") or any(item.get("type") == "additional_tools" for item in request.get("input", []))


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path.endswith(":generateContent"):  # Gemini CLI asks for a summary without streaming.
            return self.send_whole(contents(self.server.reply_to(request), uuid.uuid4().hex)[0])
        if path.endswith(":streamGenerateContent"):
            protocol = contents
        elif not (protocol := PROTOCOLS.get(path)) or not request.get("stream"):
            return self.send_error(404)
        events = protocol(self.server.reply_to(request), uuid.uuid4().hex)
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def send_whole(self, reply):
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())


def messages(reply, uid):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": uid, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    if isinstance(reply, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        name = reply.name if isinstance(reply, OwnTool) else f"mcp__recalld__{reply[0]}"
        block = {"type": "tool_use", "id": f"toolu_{uid}", "name": name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}, "tool_use"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(reply, uid):
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply[1], str):
        item = {"type": "custom_tool_call", "call_id": uid, "name": reply[0], "input": reply[1]}
    else:
        item = {"type": "function_call", "call_id": uid, "name": reply[0], "arguments": json.dumps(reply[1])}
        namespace = reply.namespace if isinstance(reply, OwnTool) else "mcp__recalld"
        item |= {"namespace": namespace} if namespace else {}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": uid}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{uid}"}},
        {"type": "response.completed", "response": {"id": uid, "usage": usage}},
    ]


def completions(reply, uid):
    if isinstance(reply, str):
        delta, stop = {"role": "assistant", "content": reply}, "stop"
    else:
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"index": 0, "id": uid, "type": "function", "function": function}
        delta, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    chunk = {"id": uid, "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
    ]


def contents(reply, uid):
    if isinstance(reply, str):
        part = {"text": reply}
    else:
        name = reply.name if isinstance(reply, OwnTool) else f"mcp_recalld_{reply[0]}"
        part = {"functionCall": {"name": name, "args": reply[1]}}
    usage = {"promptTokenCount": 100_000, "candidatesTokenCount": 5}  # A compaction must come out smaller than this.
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"responseId": uid, "candidates": [candidate], "usageMetadata": usage}]


PROTOCOLS = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": completions}
