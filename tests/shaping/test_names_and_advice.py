"""`--names`, and the advice of `lint` that names a flag."""

import pytest

from tests.pipeline.support import INTEGER, STRING, getting, operation, query
from tests.support import document, toolcast, write_source

HASHED = document(
    {
        "/pets": {
            "get": operation("9f86d081884c7d659a2feaa0c55ad015", summary="List the pets"),
            "post": operation("7C9E6679-7425-40DE-944B-E07FC1F90AE7"),
        },
        "/pets/all": {"get": operation("describeEc2InstancesV20240101", summary="List the pets.")},
    }
)


@pytest.mark.parametrize(
    ("scheme", "names"),
    [
        ("route", ["get_pets", "get_pets_all", "post_pets"]),
        ("summary", ["list_the_pets_get_pets", "list_the_pets_get_pets_all", "post_pets"]),
    ],
)
def test_tools_are_named_by_route_or_summary(generate, scheme, names):
    assert list(generate(HASHED, "--names", scheme).definitions) == names


def test_other_settings_use_the_chosen_names(generate):
    package = generate(HASHED, "--names", "route", "--include", "post_*", "--prefix", "zoo_")
    assert list(package.definitions) == ["zoo_post_pets"]


def test_functions_keep_their_own_names(tmp_path):
    source = write_source(tmp_path, "def add(a: int) -> int: ...", "sums.py")
    assert "is for OpenAPI" in toolcast("list", source, "--names", "route").stderr


def test_only_lint_points_out_hashed_ids(tmp_path):
    source = write_source(tmp_path, HASHED)
    printed = toolcast("lint", source).stdout
    assert printed.count("tells a model nothing") == 2
    assert "--names route" in printed
    assert toolcast("list", source, "--fail-on-warning").exit_code == 0


@pytest.mark.parametrize(
    ("name", "schema", "is_credential"),
    [
        *((name, STRING, True) for name in ("token", "apiKey", "X-Auth-Token", "client_secret")),
        *((name, STRING, False) for name in ("pageToken", "next_token", "token_id", "author")),
        ("max_token", INTEGER, False),
    ],
)
def test_only_lint_points_out_a_credential(tmp_path, name, schema, is_credential):
    source = write_source(tmp_path, getting(query(name, schema), summary="Find."))
    done = toolcast("lint", source)
    assert (done.exit_code, f"--hide {name}." in done.stdout) == (0, is_credential)
    assert toolcast("list", source, "--fail-on-warning").exit_code == 0
