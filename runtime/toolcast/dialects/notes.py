"""The sentences that lowering adds to a description, and that are true only in strict mode.

Released packages contain them, so a sentence that is retired must stay in `_ALL`.
"""

import re

ANY_JSON = "Any JSON value, encoded as a string."
JSON_OBJECT = "A JSON object, encoded as a string."
FOLDED = "JSON, encoded as a string."
SET_NULL = "Fields to set to null. A field that is null and not listed here is left out."
USE_SET_NULL = "To send null, list the field in set_null."
NULL_IS_LEFT_OUT = "Here, null only leaves the field out."

_ALL = (ANY_JSON, JSON_OBJECT, FOLDED, SET_NULL, USE_SET_NULL, NULL_IS_LEFT_OUT)
# If the source has a field named set_null, ours has a number.
_ANY_NOTE = re.compile(
    " ?(?:" + "|".join(map(re.escape, _ALL)).replace("set_null", r"set_null(?:_\d+)?") + ")"
)


def without_strict_notes(description: str) -> str:
    """Return a description for a dialect in which JSON is JSON and null is null."""
    return _ANY_NOTE.sub("", description).strip()
