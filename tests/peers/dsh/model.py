"""A mock of DeepSeek's Messages API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    """Gives the entries of `script` in turn, then "Noted.". An entry is a text, or a tool's name and arguments."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script = []
        self.before_answering = lambda: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def blocks(self, kind, request=-1):
        """The blocks of one type in a request, by default the latest."""
        contents = [message["content"] for message in self.requests[request]["messages"]]
        return [
            block for content in contents if isinstance(content, list) for block in content if block["type"] == kind
        ]

    def injected(self, request=-1):
        texts = [block["text"] for block in self.blocks("text", request)]
        return [text for text in texts if text.startswith("<recalld-memory>")]

    def tool_results(self):
        return [block["content"][0]["text"] for block in self.blocks("tool_result")]

    def tools(self):
        return {tool["name"]: tool for tool in self.requests[-1].get("tools", ())}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.before_answering()
        entry = self.server.script.pop(0) if self.server.script else "Noted."
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in _events(entry, len(self.server.requests)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _events(entry, number):
    if isinstance(entry, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": entry}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"call_{number}", "name": entry[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(entry[1])}, "tool_use"
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": f"m{number}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
