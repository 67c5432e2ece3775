"""Stands in for Kubeless's Python runtime: it serves the handler that its variables name."""

import importlib
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A real runtime takes a moment to listen. A pod with no readiness probe would get requests meanwhile.
START_SECONDS = 2

module = importlib.import_module(os.environ["MOD_NAME"])
handler = getattr(module, os.environ["FUNC_HANDLER"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("ok" if self.path == "/healthz" else handler({}, {}))

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        if self.headers["Content-Type"] == "application/json":
            data = json.loads(data)
        event = {"data": data, "event-namespace": self.headers["Event-Namespace"]}
        self.answer(handler(event, {}))

    def answer(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())


time.sleep(START_SECONDS)
if "CRASH_AFTER" in os.environ:
    threading.Timer(float(os.environ["CRASH_AFTER"]), os._exit, [9]).start()
ThreadingHTTPServer(("", int(os.environ["FUNC_PORT"])), Handler).serve_forever()
