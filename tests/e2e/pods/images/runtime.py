"""Stands in for Kubeless's Python runtime: it serves the handler that its variables name."""

import importlib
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
        text = "ok" if self.path == "/healthz" else handler({}, {})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())


time.sleep(START_SECONDS)
if "CRASH_AFTER" in os.environ:
    threading.Timer(float(os.environ["CRASH_AFTER"]), os._exit, [9]).start()
ThreadingHTTPServer(("", int(os.environ["FUNC_PORT"])), Handler).serve_forever()
