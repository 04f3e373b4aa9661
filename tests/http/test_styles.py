"""OpenAPI's parameter styles and Swagger's collection formats."""

from urllib.parse import unquote

import pytest

from tests.http.documents import INTEGER, STRING, array, get, mapping, parameter, swagger
from tests.support import document

VALUES = ["", "blue", ["blue", "black", "brown"], {"R": 100, "G": 200, "B": 150}]
ANY_SHAPE = {"anyOf": [STRING, array(), mapping(INTEGER)]}

# The specification's style examples, for each of VALUES. None is a cell that it leaves out.
TABLE = {
    ("path", "matrix", False): [
        ";color",
        ";color=blue",
        ";color=blue,black,brown",
        ";color=R,100,G,200,B,150",
    ],
    ("path", "matrix", True): [
        ";color",
        ";color=blue",
        ";color=blue;color=black;color=brown",
        ";R=100;G=200;B=150",
    ],
    ("path", "label", False): [None, ".blue", ".blue,black,brown", ".R,100,G,200,B,150"],
    ("path", "label", True): [None, ".blue", ".blue.black.brown", ".R=100.G=200.B=150"],
    ("path", "simple", False): [None, "blue", "blue,black,brown", "R,100,G,200,B,150"],
    ("path", "simple", True): [None, "blue", "blue,black,brown", "R=100,G=200,B=150"],
    ("header", "simple", False): ["", "blue", "blue,black,brown", "R,100,G,200,B,150"],
    ("header", "simple", True): ["", "blue", "blue,black,brown", "R=100,G=200,B=150"],
    ("query", "spaceDelimited", False): [
        None,
        None,
        "color=blue%20black%20brown",
        "color=R%20100%20G%20200%20B%20150",
    ],
    ("query", "pipeDelimited", False): [
        None,
        None,
        "color=blue%7Cblack%7Cbrown",
        "color=R%7C100%7CG%7C200%7CB%7C150",
    ],
}
DEEP = [None, None, None, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"]
JOINED = ["color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"]
EXPLODED = ["color=", "color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"]
AS_COOKIES = [cell.replace("&", "; ") for cell in EXPLODED]
TABLE |= {
    ("query", "form", False): JOINED,
    ("query", "form", True): EXPLODED,
    ("query", "deepObject", False): DEEP,
    ("query", "deepObject", True): DEEP,
    ("cookie", "form", False): JOINED,
    ("cookie", "form", True): AS_COOKIES,
    ("cookie", "cookie", False): JOINED,
    ("cookie", "cookie", True): AS_COOKIES,
}
DEFAULTS = {
    ("path", None, None): TABLE["path", "simple", False],
    ("path", "matrix", None): TABLE["path", "matrix", False],
    ("header", None, None): TABLE["header", "simple", False],
    ("query", None, None): EXPLODED,
    ("query", None, False): JOINED,
    ("query", "pipeDelimited", None): TABLE["query", "pipeDelimited", False],
    ("cookie", None, None): AS_COOKIES,
    ("cookie", "cookie", None): AS_COOKIES,
}
ROWS = {f"row{index}": row for index, row in enumerate(TABLE | DEFAULTS)}
CELLS = [
    pytest.param(name, row[0], value, cell, id=f"{row}-{value}")
    for name, row in ROWS.items()
    for value, cell in zip(VALUES, (TABLE | DEFAULTS)[row], strict=True)
    if cell is not None
]


def written(request, location):
    if location == "path":
        return request.url.raw_path.decode().rpartition("/")[2]
    if location == "query":
        return request.url.query.decode()
    return request.headers["color" if location == "header" else "cookie"]


def path_for(name, location):
    return f"/{name}/{{color}}" if location == "path" else f"/{name}"


@pytest.fixture(scope="module")
def styled(generate_once):
    paths = {}
    for name, (location, style, explode) in ROWS.items():
        declared = {k: v for k, v in {"style": style, "explode": explode}.items() if v is not None}
        paths[path_for(name, location)] = get(
            name, parameter("color", location, ANY_SHAPE, **declared)
        )
    return generate_once(document(paths, version="3.2.0"))


@pytest.mark.parametrize(("name", "location", "value", "expected"), CELLS)
def test_each_cell_of_the_style_table(styled, name, location, value, expected):
    assert written(styled.round_trip({location: {"color": value}}, name), location) == expected


COLLECTIONS = [
    ("query", None, "color=a,b"),
    ("query", "csv", "color=a,b"),
    ("query", "ssv", "color=a b"),
    ("query", "tsv", "color=a\tb"),
    ("query", "pipes", "color=a|b"),
    ("query", "multi", "color=a&color=b"),
    ("path", "csv", "a,b"),
    ("path", "pipes", "a|b"),
    ("header", "csv", "a,b"),
    ("header", "ssv", "a b"),
    ("formData", None, "color=a,b"),
    ("formData", "pipes", "color=a|b"),
    ("formData", "multi", "color=a&color=b"),
]


@pytest.fixture(scope="module")
def collections(generate_once):
    paths = {}
    for location, collection, _ in COLLECTIONS:
        name = f"{location}_{collection}".lower()
        color = {"name": "color", "in": location, **array()}
        color |= {"collectionFormat": collection} if collection else {}
        paths[path_for(name, location)] = {"post": {"operationId": name, "parameters": [color]}}
    return generate_once(swagger(paths))


@pytest.mark.parametrize(("location", "collection", "expected"), COLLECTIONS)
def test_collection_formats(collections, location, collection, expected):
    call = {"body" if location == "formData" else location: {"color": ["a", "b"]}}
    request = collections.round_trip(call, f"{location}_{collection}".lower())
    text = request.content.decode() if location == "formData" else written(request, location)
    assert unquote(text) == expected
