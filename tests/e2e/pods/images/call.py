"""Prints the answer to one request."""

import sys
from urllib.request import urlopen

with urlopen(sys.argv[1], timeout=10) as response:
    sys.stdout.buffer.write(response.read())
