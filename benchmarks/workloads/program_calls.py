"""Prints the milliseconds for a program of 200 calls, and for 200 calls of `dispatch`.

The clock is the wall's, since the program runs in another process, whose start is included.
"""

import sys
import time

import httpx2
from mocked import milliseconds, toolset

import toolcast

CALLS = 200
PROGRAM = f'sum([get_thing(id=number)["price"] for number in range({CALLS})])'

tools = toolset(sys.argv[1], lambda _: httpx2.Response(200, json={"name": "Thing", "price": 2}))
code = toolcast.code_mode(tools)


def program():
    result = code.dispatch("run_code", {"code": PROGRAM})
    assert result.value == 2 * CALLS, result.output


def direct():
    results = [tools.dispatch("get_thing", f'{{"id": {number}}}') for number in range(CALLS)]
    assert sum(result.value["price"] for result in results) == 2 * CALLS


print(milliseconds(program, time.perf_counter), milliseconds(direct, time.perf_counter))
