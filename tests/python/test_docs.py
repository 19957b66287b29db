"""The manual's examples, the programs in examples/, and installing."""

import os
import re
import sys
from pathlib import Path

import pytest
from support import INSTALLED, ROOT, python, run, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
ON_PATH = {"PATH": f"{INSTALLED.parent}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    for language, text in BLOCK.findall(page.read_text()):
        if language == "sh":
            run("bash", "-eo", "pipefail", "-c", text, cwd=tmp_path, env=ON_PATH)
        elif language == "python":
            python(text, cwd=tmp_path)
        else:
            write(tmp_path, {re.match(r"(?:#|//) (\S+)\n", text)[1]: text})


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                assert re.search(
                    f"^#+ {anchor.replace('-', ' ')}$", target.read_text(), re.M | re.I
                )


@pytest.mark.parametrize("example", ["demo/demo.py", "t5/t5.py"])
def test_the_main_job_runs_on_the_vector_and_threaded_path(example):
    printed = run(sys.executable, ROOT / "examples" / example, env={"OMP_NUM_THREADS": "2"}).stdout
    assert re.search(r"level v[34], 2 threads", printed)
    assert "ONNX Runtime" in printed


def test_pip_installs_the_command_and_the_package_with_no_framework(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools = Path(tmp_path, "venv/bin")
    run(tools / "pip", "install", ROOT)
    installed = run(tools / "pip", "freeze").stdout
    assert sorted(re.findall(r"^\w+", installed, re.M)) == ["numpy", "opwright"]
    run(tools / "opwright", "new", "p", cwd=tmp_path)
    run(tools / "opwright", "build", "p", cwd=tmp_path)
    call = "import opwright.numpy as n; print(n.load('p/build/libp.so').scale_add([1.0], alpha=2))"
    assert run(tools / "python", "-c", call, cwd=tmp_path).stdout == "[2.]\n"
