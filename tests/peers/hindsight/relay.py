"""Stands between the daemon and the server, to see every reply and to inject faults. It is also the embedder."""

import asyncio
import threading
import zlib

import aiohttp
import numpy as np
from aiohttp import web
from yarl import URL

from recalld.language.terms import index_terms

DIMENSIONS = 384


def embedding(text):
    """Hashed words, on a common base that keeps unrelated texts above the server's floor, as real vectors are."""
    vector = np.zeros(DIMENSIONS)
    for term in index_terms(text):
        vector[1 + zlib.crc32(term.encode()) % (DIMENSIONS - 1)] += 1
    vector[0] = np.linalg.norm(vector) or 1
    return (vector / np.linalg.norm(vector)).tolist()


class Relay:
    def __init__(self, upstream, port):
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{port}"
        self._port = port
        self._loop = asyncio.new_event_loop()
        self.reset()

    def reset(self):
        self.ignored = []
        """Each X-Ignored-Params header seen, with its route."""
        self.requests = []
        self.fault = lambda _method, _path: None
        """Gives None, a status, a body, a whole response, "refuse", "lose reply", "hang", or a coroutine of one."""
        self.poison = None
        """The embedder fails on a text that holds this."""
        self.stall = None
        """The embedder does not answer for a text that holds this, until it is set to something else."""

    def start(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _open(self):
        app = web.Application(client_max_size=2**28)
        app.add_routes([web.post("/embedder/embeddings", self._embed), web.route("*", "/{path:.*}", self._forward)])
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    async def _close(self):
        await self._runner.cleanup()
        await self._session.close()

    async def _embed(self, request):
        texts = (await request.json())["input"]
        while self.stall and any(self.stall in text for text in texts):
            await asyncio.sleep(0.05)
        if self.poison and any(self.poison in text for text in texts):
            return web.json_response({"error": {"message": "The embedder is broken."}}, status=400)
        data = [{"object": "embedding", "index": i, "embedding": embedding(text)} for i, text in enumerate(texts)]
        return web.json_response({"object": "list", "data": data, "model": "hashed-words"})

    async def _forward(self, request):
        body = await request.read()
        self.requests.append((request.method, request.path, body))
        fault = self.fault(request.method, request.path)
        if asyncio.iscoroutine(fault):
            fault = await fault
        if isinstance(fault, int):
            return web.json_response({"detail": "An injected fault."}, status=fault)
        if isinstance(fault, web.Response):
            return fault
        if isinstance(fault, dict):
            return web.json_response(fault)
        if fault == "hang":
            await asyncio.Event().wait()
        response = None if fault == "refuse" else await self._ask(request, body)
        if response is None or fault == "lose reply":
            request.transport.abort()
            return web.Response()
        return response

    async def _ask(self, request, body):
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        url = URL(self.upstream + request.raw_path, encoded=True)
        try:
            async with self._session.request(request.method, url, data=body or None, headers=headers) as reply:
                if ignored := reply.headers.get("X-Ignored-Params"):
                    self.ignored.append((request.method, request.path, ignored))
                return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)
        except aiohttp.ClientError:
            return None
