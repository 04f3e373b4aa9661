"""`lint` points out a reference that leaves the document's folder. `generate` says nothing."""

import pytest

from tests.support import generate_into, posting, toolcast, write_source

NOTE = {"type": "object", "properties": {"text": {"type": "string"}}}


def document_referring_to(tmp_path, reference):
    write_source(tmp_path, NOTE, "private/note.json")
    write_source(tmp_path, NOTE, "api/schemas/note.json")
    write_source(tmp_path, {"$ref": "../../private/note.json"}, "api/schemas/indirect.json")
    (tmp_path / "api" / "link.json").symlink_to(tmp_path / "private" / "note.json")
    return write_source(tmp_path, posting({"$ref": reference}), "api/api.json")


@pytest.mark.parametrize(
    "reference", ["../private/note.json", "schemas/indirect.json", "link.json"]
)
def test_only_lint_warns_of_a_file_outside_the_folder(tmp_path, reference):
    source = document_referring_to(tmp_path, reference)
    assert "outside-reference" in toolcast("lint", source).output
    package = generate_into(tmp_path, source, "--fail-on-warning")
    assert "text" in package.parameters()["properties"]


@pytest.mark.parametrize("reference", ["schemas/note.json", "../api/schemas/note.json"])
def test_a_file_inside_the_folder_gets_no_warning(tmp_path, reference):
    source = document_referring_to(tmp_path, reference)
    assert "outside-reference" not in toolcast("lint", source).output
