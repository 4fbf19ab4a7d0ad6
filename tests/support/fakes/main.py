"""Serves a fake Linear and a fake GitHub on loopback, for as long as stdin is open.

The first line of output has their URLs. Each line of input, `[service, method, arguments]`, calls a method of one fake
as a person or a fault would, and is answered with one line of JSON.
"""

import json
import sys

from github import GitHub
from linear import Linear

services = {"linear": Linear(), "github": GitHub()}
print(json.dumps({name: service.url for name, service in services.items()}), flush=True)
for line in sys.stdin:
    name, method, arguments = json.loads(line)
    with services[name].lock:
        print(json.dumps(getattr(services[name], method)(**arguments)), flush=True)
