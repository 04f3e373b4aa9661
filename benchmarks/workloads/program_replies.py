"""Runs a program that holds 10 MB of pages, under the default limits.

It prints the megabytes of the replies, the seconds, and whether the program's sum is right.
"""

import json
import sys
import time

import httpx2
from mocked import toolset

import toolcast

PAGES, ROWS = 100, 1000
PROGRAM = 'sum(thing["id"] for thing in all_items(list_things))'


def page(number):
    ids = range(number * ROWS, (number + 1) * ROWS)
    rows = [{"id": id, "name": f"Thing {id}", "open": True, "note": "x" * 40} for id in ids]
    return json.dumps(rows).encode()


def answer(request):
    number = int(request.url.params.get("page", 0))
    headers = {"Content-Type": "application/json"}
    if number + 1 < PAGES:
        headers["Link"] = f'<http://127.0.0.1/things?page={number + 1}>; rel="next"'
    return httpx2.Response(200, content=pages[number], headers=headers)


pages = [page(number) for number in range(PAGES)]
code = toolcast.code_mode(toolset(sys.argv[1], answer))
start = time.perf_counter()
result = code.dispatch("run_code", {"code": PROGRAM})
seconds = time.perf_counter() - start
if not result.ok:
    print(result.output, file=sys.stderr)
print(json.dumps([sum(map(len, pages)) / 1e6, seconds, result.value == sum(range(PAGES * ROWS))]))
