"""Calls a URL again and again, each time on a new connection, and prints one line for each call."""

import sys
import time
from http.client import HTTPException
from urllib.request import urlopen

while True:
    try:
        with urlopen(sys.argv[1], timeout=20) as response:
            print(response.read().decode(), flush=True)
    except (OSError, HTTPException) as error:
        print("FAILED", error, flush=True)
    time.sleep(0.05)
