"""Stands in for an OpenFaaS function behind its watchdog, and tells a caller what its container is like."""

import json
import os
import signal
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# The watchdog too goes on serving after SIGTERM, until its pod has left the Service.
DRAIN_SECONDS = 10
BROKEN = Path("/tmp/broken")


def can_write(folder):
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def description():
    secrets = Path("/var/openfaas/secrets").glob("[!.]*")
    status = dict(
        line.split(":", 1)
        for line in Path("/proc/self/status").read_text().splitlines()
    )
    return {
        "user": f"{os.getuid()}:{os.getgid()}",
        "secrets": {path.name: path.read_text() for path in secrets},
        "writable": [path for path in ("/home/app", "/tmp") if can_write(path)],
        "confined": status["NoNewPrivs"].strip() == "1"
        and status["Seccomp"].strip() == "2"
        and int(status["CapBnd"], 16) == 0,
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/":
            self.answer(os.environ["VERSION"])
        elif self.path == "/describe":
            self.answer(json.dumps(description()))
        elif self.path in ("/_/health", "/ready"):
            self.answer("ok")
        elif self.path == "/break":
            # With a volume at /tmp, every later start of this container fails.
            BROKEN.touch()
            self.answer("broken")
            server.shutdown()
        else:
            self.send_error(404)

    def answer(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())


if "EXIT_CODE" in os.environ:
    sys.exit(int(os.environ["EXIT_CODE"]))
if "CRASH_AFTER" in os.environ:
    threading.Timer(float(os.environ["CRASH_AFTER"]), os._exit, [9]).start()
ballast = b"x" * (int(os.environ.get("BALLAST_MIB", "0")) << 20)
if not BROKEN.exists():
    server = ThreadingHTTPServer(("", 8080), Handler)
    signal.signal(
        signal.SIGTERM,
        lambda *_: threading.Timer(DRAIN_SECONDS, server.shutdown).start(),
    )
    server.serve_forever()
sys.exit(7 if BROKEN.exists() else 0)
