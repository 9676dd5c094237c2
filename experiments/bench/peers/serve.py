"""Runs one peer for the script compare. It prints the time of day of its first step and its loss, and then the seconds of a round for each line that it reads."""
import importlib
import json
import sys
import time

name, module, function, *arguments = json.loads(sys.argv[1])
peer = getattr(importlib.import_module(module), function)(name, *arguments)
_, loss = peer()
cold = time.time()
unit, _ = peer()
rest = time.time() - cold - unit  # of a round, after its first unit
print(json.dumps([cold - rest, loss]), flush=True)
for _ in sys.stdin:
    print(peer()[0], flush=True)
