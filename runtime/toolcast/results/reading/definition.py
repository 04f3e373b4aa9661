"""What a model is told of `read_result`."""

from toolcast.schema.view import Schema

NAME = "read_result"

DESCRIPTION = (
    "Read the parts of an earlier result that were left out. A result that was too large has a "
    "result_id, and a note that says what is missing. Select only what you need with a query. "
    "While the answer has next_offset, more follows: call again with that offset. An item that is "
    "too large for one answer comes shortened, with a rest_query that reads it whole."
)
_ARGUMENTS: dict[str, Schema] = {
    "result_id": {"type": "string", "description": "The result_id of the earlier result."},
    "query": {
        "type": "string",
        "description": (
            "JMESPath over the result's body, so do not start with `body`. Without one, the whole "
            "body is read. Examples: items[3].text ; [?id==`7`] | [0] ; "
            "data[?state=='open' && contains(title, 'crash')].{id: id, by: user.login} ; length(@)"
        ),
    },
    "offset": {
        "type": "integer",
        "description": "How many items of a list, or characters of a text, to skip. Default 0.",
        "minimum": 0,
    },
}
SCHEMA: Schema = {"type": "object", "properties": _ARGUMENTS, "required": ["result_id"]}
