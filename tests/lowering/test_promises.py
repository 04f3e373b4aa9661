"""Property test on random schemas: every tool is strict, and every valid value round-trips."""

import json

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.lowering.strategies import SCHEMAS_WITH_VALUES, TREE
from tests.support import as_json, generate_into, posting, toolcast


@seed(2026)
@settings(max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(drawn=SCHEMAS_WITH_VALUES, data=st.data(), profile=st.sampled_from(["openai", "portable"]))
def test_any_schema_is_strict_and_any_value_survives(tmp_path_factory, drawn, data, profile):
    schema, values = drawn
    body = {"type": "object", "properties": {"it": schema, "n": {"type": "integer"}}}
    source = posting(body, schemas={"Tree": TREE})
    package = generate_into(tmp_path_factory.mktemp("drawn"), source, "--profile", profile)
    assert toolcast("lint", package.folder / "chat.json").exit_code == 0
    for value in data.draw(st.lists(values, min_size=4, max_size=4)):
        request = package.round_trip({"body": {"it": value}})
        assert as_json(json.loads(request.content)) == as_json({"it": value})


@seed(2026)
@settings(max_examples=80, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(drawn=st.lists(SCHEMAS_WITH_VALUES, min_size=3, max_size=3), data=st.data())
def test_any_value_survives_any_budget(tmp_path_factory, drawn, data):
    fields = dict(zip(["more_fields", "b", "c"], drawn, strict=True))
    body = {"type": "object", "properties": {name: one[0] for name, one in fields.items()}}
    source, budget = posting(body, schemas={"Tree": TREE}), data.draw(st.integers(60, 500))
    package = generate_into(tmp_path_factory.mktemp("drawn"), source, "--budget", budget)
    assert toolcast("lint", package.folder / "chat.json").exit_code == 0
    bodies = st.fixed_dictionaries({name: one[1] for name, one in fields.items()})
    for value in data.draw(st.lists(bodies, min_size=3, max_size=3)):
        assert as_json(json.loads(package.round_trip({"body": value}).content)) == as_json(value)
