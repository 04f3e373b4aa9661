"""Hypothesis strategies that draw a schema together with a strategy for its valid values."""

from hypothesis import strategies as st

# These include the keys that lowering adds, and keys that strict mode or Python do not allow.
KEYS = ["a", "b", "c", "key", "value", "set_null", "additional_properties", "as_object", "item_1"]
KEYS += ['q"', "x/~y", "_id", "class", "$ref", "body"]
TEXTS = st.sampled_from(
    ["", "a", "null", "{}", "[1]", '3"', "3'", "two\nlines", "back\\slash", "é"]
)
SCALARS = {
    "string": TEXTS,
    "integer": st.integers(-3, 3) | st.just(2**70),
    "number": st.sampled_from([0, 1, 0.1, -2.5e-7]),
    "boolean": st.booleans(),
}
ANY = st.recursive(
    st.one_of(st.none(), *SCALARS.values()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)
TREE = {
    "type": "object",
    "properties": {
        "label": {"type": ["string", "null"]},
        "children": {"type": "array", "items": {"$ref": "#/components/schemas/Tree"}},
    },
}
TREES = st.recursive(
    st.fixed_dictionaries({}, optional={"label": st.none() | TEXTS}),
    lambda inner: st.fixed_dictionaries({"children": st.lists(inner, max_size=2)}),
    max_leaves=3,
)


def leaves():
    enums = st.lists(
        st.one_of(TEXTS, st.integers(2, 4), st.none()), min_size=1, max_size=3, unique=True
    )
    return st.one_of(
        st.sampled_from([({"type": kind}, values) for kind, values in SCALARS.items()]),
        enums.map(lambda values: ({"enum": values}, st.sampled_from(values))),
        st.just(({}, ANY)),
        st.just(({"type": "object"}, st.dictionaries(TEXTS, ANY, max_size=2))),
        st.just(({"$ref": "#/components/schemas/Tree"}, TREES)),
    )


@st.composite
def objects(draw, inner):
    fields = draw(st.dictionaries(st.sampled_from(KEYS), inner, min_size=1, max_size=3))
    required = [key for key in fields if draw(st.booleans())]
    values = st.fixed_dictionaries(
        {key: fields[key][1] for key in required},
        optional={key: field[1] for key, field in fields.items() if key not in required},
    )
    members = [{"type": "object", "properties": {key: field[0]}} for key, field in fields.items()]
    merged = {"type": "object", "properties": {key: field[0] for key, field in fields.items()}}
    schema = draw(st.sampled_from([merged, {"allOf": members}])) | {"required": required}
    if "properties" not in schema or draw(st.booleans()):
        return schema, values
    others, other_values = draw(inner)
    extras = st.dictionaries(st.sampled_from(["x", "y"]), other_values, max_size=2)
    return schema | {"additionalProperties": others}, st.builds(dict.__or__, values, extras)


def containers(inner):
    def array(item):
        return {"type": "array", "items": item[0]}, st.lists(item[1], max_size=2)

    def mapping(value):
        schema = {"type": "object", "additionalProperties": value[0]}
        return schema, st.dictionaries(st.sampled_from(KEYS), value[1], max_size=2)

    def fixed(positions):
        schemas, values = zip(*positions, strict=True)
        bounds = {"minItems": len(schemas), "maxItems": len(schemas)}
        return {"type": "array", "prefixItems": list(schemas), **bounds}, st.tuples(*values).map(
            list
        )

    def union(branches):
        schemas, values = zip(*branches, strict=True)
        return {"oneOf": list(schemas)}, st.one_of(*values)

    def nullable(one):
        return {"anyOf": [one[0], {"type": "null"}]}, st.none() | one[1]

    return st.one_of(
        objects(inner),
        st.lists(inner, min_size=2, max_size=3).map(union),
        st.lists(objects(inner), min_size=2, max_size=2).map(union),
        inner.map(nullable),
        inner.map(array),
        inner.map(mapping),
        st.lists(inner, min_size=1, max_size=2).map(fixed),
    )


SCHEMAS_WITH_VALUES = containers(st.recursive(leaves(), containers, max_leaves=4))
