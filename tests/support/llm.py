"""A stand-in for an OpenAI-compatible server."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockLlm:
    """Gives `answer` with `status`, or `body` as it is. While `released` is clear, calls hang."""

    def __init__(self):
        self.released = threading.Event()
        self.reset()
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.calls.append(request | {"path": self.path, "authorization": self.headers["Authorization"]})
                mock.released.wait()
                reply = {"choices": [{"message": {"content": mock.answer}}], "usage": {"total_tokens": mock.tokens}}
                with suppress(ConnectionError):
                    self.send_response(mock.status)
                    self.end_headers()
                    self.wfile.write(mock.body or json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.settings = {"llm__url": f"http://127.0.0.1:{self._server.server_port}/v1", "llm__model": "mock"}

    def reset(self):
        self.calls, self.answer, self.status, self.body, self.tokens = [], "", 200, None, 100
        self.released.set()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
