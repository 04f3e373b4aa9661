"""Freezes packages in the current format: `python -m tests.formats.freeze [RECIPE...]`.

Run it from the repository's root before releasing a format, and read what it recorded. Each recipe
in recipes.yaml gives a package, `format_N_RECIPE/`, and a file of calls in `recordings/`. These
stand for what users have committed, so the script never overwrites one.
"""

import json
import shutil
import subprocess
import sys

import yaml

from tests.formats.observing import HERE, RECORDINGS, FrozenPackage
from toolcast.package.manifest import FORMAT


def freeze(name, recipe):
    folder, file = HERE / name, RECORDINGS / f"{name}.json"
    if folder.exists() or file.exists():
        print(f"{name} is already frozen, and stays as it is.")
        return
    command = [sys.executable, "-m", "toolcast_gen", "generate", "--fail-on-warning"]
    subprocess.run([*command, *recipe["generate"], "-o", folder], check=True)
    try:
        package = FrozenPackage(name, recipe)
        recording = recipe | {"calls": [record(package, case) for case in recipe["calls"]]}
    except Exception:
        shutil.rmtree(folder)  # Otherwise it would count as frozen, with no recording.
        raise
    file.write_text(json.dumps(recording, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def record(package, case):
    tool, context = case["tool"], case.get("context")
    if "call" in case:
        arguments = package.tools.encode(tool, case["call"], context=context)
    else:
        arguments = case["arguments"]
    effect = package.observe(tool, arguments, context)
    if ("error" in effect) == ("call" in case):
        raise ValueError(f"A `call` must succeed and `arguments` must fail: {case} gave {effect}")
    return {"tool": tool, "arguments": arguments, "context": context, "effect": effect}


if __name__ == "__main__":
    recipes = yaml.safe_load((HERE / "recipes.yaml").read_bytes())
    for chosen in sys.argv[1:] or recipes:
        freeze(f"format_{FORMAT}_{chosen}", recipes[chosen])
