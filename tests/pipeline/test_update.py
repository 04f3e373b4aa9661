"""`toolcast update` against a vendor on loopback."""

import gzip
import json
from pathlib import Path

import pytest

from tests.http.loopback import HANG_UP, Server
from tests.pipeline.support import CONFIGURATION, commit, contents, getting, query
from tests.support import document, toolcast, write_source
from toolcast_gen.cli import update
from toolcast_gen.emit import output

NEW = json.dumps(getting(query("assignee", required=True))).encode()
WITH_HEADER = ("--header", "X-Key=VENDOR_KEY")


@pytest.fixture
def vendor(project, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", "the-vendors-key")
    with Server() as server:
        Path("toolcast.toml").write_text(f'{CONFIGURATION}url = "{server.url}/api?token=hush"\n')
        toolcast("generate")
        assert server.received == []
        yield server


def add_toolset(source, folder, url=""):
    with Path("toolcast.toml").open("a") as file:
        file.write(f'[[toolsets]]\nsource = "{source}"\noutput = "{folder}"\nurl = "{url}"\n')


def refusal(*arguments, status=2):
    """Run `update`, assert that it changes no file and shows no secret, and return its error."""
    before = contents(Path.cwd())
    done = toolcast("update", *arguments)
    assert (done.exit_code, contents(Path.cwd())) == (status, before), done.output
    assert "hush" not in done.output and "the-vendors-key" not in done.output
    return done.stderr


def test_it_downloads_generates_and_reports(vendor):
    add_toolset("api.json", "generated/same_source")
    vendor.reply(200, NEW, times=2)
    done = toolcast("update", "--format", "json", "--fail-on", "breaking")
    rules = [change["rule"] for change in json.loads(done.stdout)["changes"]]
    assert (done.exit_code, rules) == (1, ["argument-now-required", "tool-added"])
    assert Path("api.json").read_bytes() == NEW and len(vendor.received) == 1
    assert toolcast("check").exit_code == 0
    assert "No change for the model." in toolcast("update").stdout


def test_the_first_download_makes_the_source(vendor):
    add_toolset("specs/shop.json", "generated/shop", f"{vendor.url}/shop")
    vendor.reply(200, NEW)
    assert "[tool-added]" in toolcast("update", "generated/shop").stdout
    assert Path("specs/shop.json").read_bytes() == NEW


def test_it_can_compare_with_a_commit(vendor, repository):
    commit()
    vendor.reply(200, NEW, times=2)
    toolcast("update")
    assert "[argument-now-required]" in toolcast("update", "--base", "main").stdout


SPLIT = json.dumps(getting({"$ref": "common.json#/page"})).encode()


@pytest.mark.parametrize(
    ("status", "content", "said"),
    [
        (200, b"<html>Please log in.</html>", "did not return an OpenAPI document"),
        (200, b'{"error": "Log in."}', "did not return an OpenAPI document"),
        (200, b"", "did not return an OpenAPI document"),
        (200, NEW[:-9], "not valid JSON"),
        (200, json.dumps(document({})).encode(), "gives no tools"),
        (200, SPLIT, "refers to another file, common.json"),
        (401, NEW, "answered with 401. For a private document, use --header."),
    ],
    ids=["page", "error", "empty", "cut", "no tools", "split", "private"],
)
def test_a_bad_download_changes_nothing(vendor, status, content, said):
    vendor.reply(status, content)
    assert said in refusal()


def test_an_old_copy_of_another_file_is_not_mixed_in(vendor, project):
    write_source(project, {"page": query("page")}, "common.json")
    vendor.reply(200, SPLIT)
    assert "bundled version" in refusal()


def test_a_server_that_does_not_answer(vendor, monkeypatch):
    monkeypatch.setattr(update, "DEFAULT_MAX_RETRIES", 0)
    vendor.script.append(HANG_UP)
    assert "Cannot download" in refusal()


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_download_past_the_limit(vendor, monkeypatch, is_compressed):
    monkeypatch.setattr(update, "MAX_FILE_BYTES", 2**20)
    content = NEW + b" " * 2**20
    if is_compressed:
        vendor.reply(200, gzip.compress(content), Content_Encoding="gzip")
    else:
        vendor.reply(200, content)
    assert "is over the limit of 1 MiB" in refusal()


def test_one_failure_stops_every_toolset(vendor):
    add_toolset("shop.json", "generated/shop", f"{vendor.url}/shop")
    vendor.reply(200, NEW)
    vendor.reply(500)
    assert "500" in refusal()


def test_a_later_step_that_fails_changes_nothing(vendor, monkeypatch, tmp_path):
    vendor.reply(200, NEW, times=2)
    assert "does not exist" in refusal("--calls", "missing.jsonl")
    put = output._put

    def full_disk(version, path):
        if version and version.name == "stubs.py":
            raise OSError("No space left on device")
        put(version, path)

    monkeypatch.setattr(output, "_put", full_disk)
    assert "No space left" in refusal()


def test_a_header_follows_a_redirect_only_within_its_origin(vendor):
    with Server() as other:
        vendor.reply(302, Location=f"{other.url}/api")
        assert "redirects to another origin" in refusal(*WITH_HEADER)
        assert other.received == []
        vendor.reply(302, Location="/moved")
        vendor.reply(200, NEW)
        assert toolcast("update", *WITH_HEADER).exit_code == 0
        assert vendor.received[-1].headers["X-Key"] == "the-vendors-key"
        vendor.reply(302, Location=f"{other.url}/api")
        other.reply(200, NEW)
        assert toolcast("update").exit_code == 0 and len(other.received) == 1


def test_a_header_never_goes_to_two_vendors(vendor):
    with Server() as other:
        add_toolset("shop.json", "generated/shop", other.url)
        assert "several servers" in refusal(*WITH_HEADER)
        assert vendor.received == other.received == []


@pytest.mark.parametrize(
    ("header", "said"),
    [("X-Key=UNSET_VARIABLE", "is not set"), ("X-Key: the-vendors-key", "environment variable")],
)
def test_a_header_needs_a_variable(vendor, header, said):
    assert said in refusal("--header", header)


@pytest.mark.parametrize(
    ("source", "url", "said"),
    [
        ("shop.json", "", "No toolset has a url"),
        ("shop.json", "file:///api.json", "not a whole http or https address"),
        ("tools.py", "http://127.0.0.1/api", "must be the path of a .json or .yaml file"),
    ],
)
def test_a_configuration_that_cannot_be_updated(project, source, url, said):
    add_toolset(source, "generated/shop", url)
    assert said in refusal()
