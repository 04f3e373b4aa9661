"""`toolset()` reads a package's JSON files."""

import pytest

from tests.support import posting
from toolcast import SetupError

SOURCE = posting({"properties": {"it": {"type": "string", "description": "Café."}}})


@pytest.mark.parametrize("name", ["manifest.json", "responses.json"])
def test_a_file_that_an_editor_saved_with_a_bom_loads(generate, name):
    package = generate(SOURCE)
    expected = package.read("responses.json")
    file = package.folder / name
    file.write_text(file.read_text("utf-8"), encoding="utf-8-sig")
    tools = package.toolset()
    assert tools.responses_tools() == expected
    assert tools.dispatch("send", {"it": "x"}).ok


def test_a_damaged_file_is_named(generate):
    package = generate(SOURCE)
    (package.folder / "responses.json").write_text("[{")
    with pytest.raises(SetupError, match=r"Cannot read .*responses\.json"):
        package.toolset()
