"""The manual's examples, the programs in examples/, and installing."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, python, run, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, installed):
    shutil.copytree(ROOT / "ops", tmp_path / "ops", ignore=shutil.ignore_patterns("build"))
    for language, text in BLOCK.findall(page.read_text()):
        if language == "sh":
            run("bash", "-eo", "pipefail", "-c", text, cwd=tmp_path, env=installed)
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


def test_the_dynamic_example_survives_four_ways_of_saving():
    printed = run(sys.executable, ROOT / "examples/dynamic/dynamic.py").stdout
    assert printed.count("the same results in a fresh process") == 4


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
    graph = (
        "import opwright; g = opwright.Graph(); g.output(g.input('x', 'f32[]')); g.save('g.onnx')"
    )
    run(tools / "python", "-c", graph, cwd=tmp_path)
    assert "output    x: f32[]" in run(tools / "opwright", "show", "g.onnx", cwd=tmp_path).stdout
