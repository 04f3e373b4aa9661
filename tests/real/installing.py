"""Installs the servers and the model, once, into TOOLCAST_REAL_CACHE or else `.cache/real`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

CACHE = Path(os.environ.get("TOOLCAST_REAL_CACHE") or ROOT / ".cache" / "real").resolve()

PREFECT = "3.9.8"
GITEA = "1.25.5"
ETCD = "3.4.16"
KUBERNETES = "1.34.3"
LLAMA_CPP = "9222"
NODE = "22"
MCP_CONFORMANCE = "0.1.16"
SWAGGER2OPENAPI = "7.0.8"
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODEL_FILES = ["config.json", "tokenizer.json", "model.safetensors"]


def prefect():
    # Its own environment, because its pins are not ours.
    return cached(f"prefect-{PREFECT}", from_pip, f"prefect=={PREFECT}") / "bin" / "prefect"


def gitea():
    return cached(f"gitea-{GITEA}", from_conda_forge, f"gitea={GITEA}") / "bin" / "gitea"


def etcd():
    return cached(f"etcd-{ETCD}", from_conda_forge, f"etcd={ETCD}") / "bin" / "etcd"


def kube_apiserver():
    package = f"kubernetes-server={KUBERNETES}"
    return cached(package.replace("=", "-"), from_conda_forge, package) / "bin" / "kube-apiserver"


def llama_server():
    folder = cached(f"llama.cpp-{LLAMA_CPP}", from_conda_forge, f"llama.cpp={LLAMA_CPP}=cpu*")
    return folder / "bin" / "llama-server"


def mcp_conformance():
    """The command that runs the suite."""
    return node_command("conformance", "@modelcontextprotocol/conformance", MCP_CONFORMANCE)


def swagger2openapi():
    return node_command("swagger2openapi", "swagger2openapi", SWAGGER2OPENAPI)


def node_command(name, package, version):
    node = cached(f"nodejs-{NODE}", from_conda_forge, f"nodejs={NODE}") / "bin"
    folder = cached(f"{name}-{version}", from_npm, node, f"{package}@{version}")
    return [node / "node", folder / "node_modules" / ".bin" / name]


def model():
    return cached(MODEL.split("/")[1], from_hugging_face, MODEL) / "model.gguf"


def cached(name, install, *what):
    """The folder that `install` fills. An install that was cut short starts again."""
    folder = CACHE / name
    mark = folder / ".installed"
    if not mark.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        install(folder, *what)
        mark.touch()
    return folder


def from_pip(folder, *requirements):
    execute(sys.executable, "-m", "venv", folder)
    execute(folder / "bin" / "pip", "install", "--no-compile", *requirements)


def from_conda_forge(folder, package):
    if not shutil.which("micromamba"):
        pytest.fail(
            f"Installing {package} needs micromamba, which is not on PATH. Install it, and rerun.",
            pytrace=False,
        )
    channel = ["--override-channels", "--channel", "conda-forge"]
    execute("micromamba", "create", "--yes", "--prefix", folder, *channel, package)


def from_npm(folder, node, package):
    execute(node / "node", node / "npm", "install", "--prefix", folder, package)


def from_hugging_face(folder, name):
    tools = cached("gguf-tools", from_pip, "gguf", "huggingface_hub", "numpy") / "bin"
    # Apart from `folder`, so that a failed conversion does not cost the download.
    download = CACHE / "download"
    execute(tools / "hf", "download", name, *MODEL_FILES, "--local-dir", download)
    folder.mkdir()
    converter = Path(__file__).with_name("write_gguf.py")
    execute(tools / "python", converter, download, folder / "model.gguf")
    shutil.rmtree(download)


def execute(*command, **options):
    """Run a command to its end, and return what it printed. It inherits `HF_HUB_*` and the like."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    if done.returncode:
        pytest.fail(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}", pytrace=False)
    return done.stdout
