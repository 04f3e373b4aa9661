"""`toolset()` reads a package's JSON files, and leaves the process as it found it."""

import gc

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


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_garbage_collector_is_left_as_it_was(generate, is_enabled):
    package = generate(SOURCE)
    (gc.enable if is_enabled else gc.disable)()
    try:
        package.toolset().responses_tools()
        assert gc.isenabled() == is_enabled
        (package.folder / "responses.json").write_text("[{")
        with pytest.raises(SetupError, match=r"Cannot read .*responses\.json"):
            package.toolset()
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
