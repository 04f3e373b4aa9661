"""A path item behind a `$ref` keeps what stands on both sides of the reference."""

import pytest

from tests.support import document, generate_into, write_source

SERVERS = {"servers": [{"url": "http://127.0.0.1/files"}]}
GET = {"get": {"operationId": "send"}}


def query(name):
    return {"parameters": [{"name": name, "in": "query", "schema": {"type": "integer"}}]}


@pytest.mark.parametrize("position", range(3))
def test_servers_and_summary_apply_from_any_item_in_a_chain(tmp_path, position):
    items = [{"$ref": "a.json"} | query("a"), {"$ref": "b.json"}, GET | query("b")]
    items[position] |= SERVERS | {"summary": "Read a file."}
    write_source(tmp_path, items[1], "a.json")
    write_source(tmp_path, items[2], "b.json")
    package = generate_into(tmp_path, document({"/item": items[0]}))
    assert (
        package.round_trip({"query": {"a": 1, "b": 2}}).url == "http://127.0.0.1/files/item?b=2&a=1"
    )
    assert package.definitions["send"]["description"] == "Read a file."


def test_servers_beside_the_reference_override_those_behind_it(tmp_path):
    write_source(tmp_path, GET | {"servers": [{"url": "http://127.0.0.1/old"}]}, "item.json")
    package = generate_into(tmp_path, document({"/item": {"$ref": "item.json"} | SERVERS}))
    assert package.round_trip({}).url.path == "/files/item"
