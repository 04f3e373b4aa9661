"""Prints the milliseconds for a call whose reply has 10 MB, and for `json.loads` of that reply.

Usage: digest.py PACKAGE SHAPE. The call includes parsing, masking, storing and the digest.
"""

import json
import sys

import httpx2
from mocked import milliseconds, toolset

SIZE = 10_000_000


def issue(number):
    links = {f"{name}_url": f"https://example.com/{name}/{number}" for name in "abcdefghij"}
    user = {"id": number % 50, "login": f"user{number % 50}", "admin": False, **links}
    return {
        **links,
        "id": number,
        "title": f"Something is wrong with part {number}",
        "state": "open",
        "user": user,
        "assignees": [user],
        "labels": [{"id": label, "name": f"label{label}", "color": "ee0701"} for label in (1, 2)],
        "created_at": "2026-01-01T10:00:00Z",
        "closed_at": None,
        "body": "Steps to reproduce.\n" * 40,
    }


SHAPES = {
    "issues": issue,
    "rows": lambda number: {"id": number, "name": f"Row {number}", "price": number / 4},
    "texts": lambda number: {"id": number, "text": 'A "line" of a long text.\n' * 400},
}


def main(folder, item):
    count = SIZE // len(json.dumps(item(10_000)))
    content = json.dumps({"items": [item(number) for number in range(count)]}).encode()
    tools = toolset(
        folder,
        lambda _: httpx2.Response(200, content=content),
        headers={"X-Api-Key": "a-secret-to-look-for"},
        read_results=True,
    )
    assert "result_id" in json.loads(tools.dispatch("list_things", "{}").output)
    ours = milliseconds(lambda: tools.dispatch("list_things", "{}"))
    print(ours, milliseconds(lambda: json.loads(content)))


main(sys.argv[1], SHAPES[sys.argv[2]])
