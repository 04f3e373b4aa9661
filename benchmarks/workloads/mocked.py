"""What the workloads share: a generated package on a mock API, and a timer."""

import importlib
import sys
import time
from pathlib import Path

import httpx2


def package(folder):
    folder = Path(folder)
    sys.path.insert(0, str(folder.parent))
    return importlib.import_module(folder.name)


def toolset(folder, answer=lambda _: httpx2.Response(200, json={}), **options):
    transport = httpx2.MockTransport(answer)
    return package(folder).toolset(http_client=httpx2.Client(transport=transport), **options)


def milliseconds(work, clock=time.process_time):
    """The best of several runs, in processor time unless another clock is given."""
    times = []
    for _ in range(5):
        start = clock()
        work()
        times.append(clock() - start)
    return 1000 * min(times)
