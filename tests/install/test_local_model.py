"""The recipe for a local embedding model works as written, on today's versions of its packages."""

import re
import shlex
import sys

from tests.docs.runner import BLOCK
from tests.install.conftest import Project, execute
from tests.support import HELPDESK, ROOT

SEARCH = """
import helpdesk
from local_model import embed

query = "PDF document"
assert helpdesk.toolset().search(query) == []
assert helpdesk.toolset(embed=embed).search(query, limit=1) == ["attach_file"]

# Padding would be averaged in, and a text past the model's length would be refused.
short, long, other = embed(["a cat", "a cat " * 1000, "an invoice"])
assert short.shape == long.shape == (384,)
assert short @ other / ((short @ short) * (other @ other)) ** 0.5 < 0.5
"""


def test_the_local_model_finds_a_tool_by_meaning(tmp_path):
    page = (ROOT / "docs" / "search.md").read_text(encoding="utf-8")
    packages = shlex.split(re.search(r"local model, after `pip install (.*?)`", page)[1])
    [recipe] = [text for _, title, text in BLOCK.findall(page) if title == "local_model.py"]
    (tmp_path / "local_model.py").write_text(recipe, encoding="utf-8")
    project = Project(tmp_path, tmp_path / "venv")
    execute(sys.executable, "-m", "venv", "--without-pip", project.venv, cwd=tmp_path)
    pip = [sys.executable, "-m", "pip", "--python", project.venv / "bin" / "python"]
    # With no constraints, as a reader would install them.
    execute(*pip, "install", "--no-compile", ROOT / "runtime", *packages, cwd=tmp_path)
    execute(
        sys.executable, "-m", "toolcast_gen", "generate", HELPDESK, "-o", "helpdesk", cwd=tmp_path
    )

    project.python("-c", SEARCH)
