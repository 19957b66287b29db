"""What every command does with the path that it writes to."""

import os
import resource
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import pytest
from support import INSTALLED, SANITIZED, opwright, run, write

from opwright import Graph

OPS = "library: p\nops:\n  f:\n    inputs: {x: 'f32[N]'}\n    outputs: {y: 'f32[N]'}\n"
PLUGINS = """    from:
      - {framework: onnx, origin: "acme::1::F"}
      - {framework: tensorflow, origin: F}
      - {framework: caffe, origin: F}
"""
GRAPH_DEF = b"\n\x10\n\x01x\x12\x0bPlaceholder\n\x09\n\x01y\x12\x01F\x1a\x01x"
NET = 'input: "x"\ninput_shape { dim: 2 }\nlayer { name: "f" type: "F" bottom: "x" top: "y" }\n'
MODEL = """<ir_version: 9, opset_import: ["acme": 1]>
g (float[2] x) => (float[2] y) { y = acme.F(x) }"""
# Each writes out/x.npy, which is the name that `run` chooses.
WRITERS = {
    "convert": "convert ops.yaml --to json -o out/x.npy",
    "sheet": "convert ops.yaml --to xlsx -o out/x.npy",
    "onnx": "map foreign.onnx --ops . -o out/x.npy",
    "tensorflow": "map g.pb --ops . -o out/x.npy",
    "caffe": "map g.prototxt --ops . -o out/x.npy",
    "run": "run g.onnx --input x=given.npy -o out",
}
GEN = ["gen", "-i", "ops.yaml", "-c", "ai_core-ascend310p3", "-out", "out"]
INTERRUPTER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
int raise(int);
void *signal(int, void *);
#include <stdlib.h>
/* A shell has its background jobs ignore SIGINT. */
__attribute__((constructor)) static void heed_interrupts(void) { signal(2, 0); }
#define COUNTED(name) \
  long name(long a, long b, long c, long d, long e) { \
    static int calls; \
    if (getenv("AT_" #name) && ++calls == atoi(getenv("AT_" #name))) \
      raise(atoi(getenv("SIGNAL"))); \
    return ((long (*)(long, long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d, e); \
  }
COUNTED(fwrite) COUNTED(linkat) COUNTED(rename)
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"ops.yaml": OPS + PLUGINS, "g.prototxt": NET}))
    (tmp_path / "g.pb").write_bytes(GRAPH_DEF)
    onnx.save(onnx.parser.parse_model(MODEL), "foreign.onnx")
    graph = Graph()
    graph.output(graph.input("x", "f32[N]"))
    graph.save("g.onnx")
    np.save("given.npy", np.arange(3, dtype="f4"))


def everything(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def limited(words, which, most):
    return subprocess.run(
        [SANITIZED, *words],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(which, (most, most)),
    )


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """Runs a command, which gets the signal as it calls that function for the nth time."""
    folder = write(tmp_path_factory.mktemp("interrupter"), {"it.c": INTERRUPTER})
    run("cc", "-shared", "-fPIC", "-w", "it.c", "-o", "it.so", cwd=folder)

    def environment(call, when, by):
        return {"LD_PRELOAD": f"{folder}/it.so", f"AT_{call}": str(when), "SIGNAL": str(int(by))}

    def command(words, call, when, by=signal.SIGKILL):
        run(INSTALLED, *words, env=environment(call, when, by), status=-by)

    command.environment = environment
    return command


@pytest.mark.parametrize("writer", WRITERS)
def test_what_is_at_the_path_is_respected(tmp_path, writer):
    words, out, real = WRITERS[writer].split(), tmp_path / "out/x.npy", tmp_path / "real"
    before = everything(tmp_path)
    assert "out/x.npy: cannot write it" in limited(words, resource.RLIMIT_FSIZE, 8).stderr
    assert everything(tmp_path) == before
    opwright(*words)
    wanted = out.read_bytes()

    out.unlink()
    out.symlink_to("../real")
    opwright(*words)
    assert real.read_bytes() == wanted
    real.write_text("old")
    real.chmod(0o440)
    assert "read-only" in opwright(*words, status=1).stderr
    real.chmod(0o604)
    assert limited(words, resource.RLIMIT_FSIZE, 8).returncode == 1
    assert real.read_text() == "old"
    opwright(*words)
    assert out.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (wanted, 0o604)

    real.unlink()
    real.symlink_to("/dev/stdout")
    with open("log", "wb", buffering=0) as log:
        log.write(b"first")
        subprocess.run([SANITIZED, *words], stdout=log, check=True)
        log.write(b"last")
    assert (tmp_path / "log").read_bytes() == b"first" + wanted + b"last"

    real.unlink()
    os.mkfifo(real)
    with open(os.open(real, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        opwright(*words)
        assert pipe.read() == wanted

    real.unlink()
    real.mkdir()
    assert "it is a folder" in opwright(*words, status=1).stderr

    real.rmdir()
    real.symlink_to("given.npy" if writer == "run" else "ops.yaml")
    assert "being read" in opwright(*words, status=1).stderr
    after = everything(tmp_path)
    assert {name: after[name] for name in before} == before
    assert set(after) - set(before) == {"out", "out/x.npy", "real", "log"}


def test_a_name_may_be_as_long_as_the_system_allows(tmp_path):
    for form in ("json", "yaml"):
        opwright("convert", "ops.yaml", "--to", form, "-o", "n" * 255)
    assert "library: p" in (tmp_path / ("n" * 255)).read_text()


def test_writers_at_once_do_not_meet(tmp_path):
    def save(size):
        graph = Graph()
        graph.output(graph.input("x", f"f32[{size}]"))
        graph.save(tmp_path / "many/g.onnx")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(1, 200)))
    assert os.listdir("many") == ["g.onnx"]
    assert "x: f32[" in opwright("show", "many/g.onnx").stdout


def test_runs_that_add_to_one_project_take_turns(tmp_path):
    names = [f"op{letter}" for letter in "abcdef"]
    write(tmp_path, {f"{name}.yaml": OPS.replace("  f:", f"  {name}:") for name in names})
    runs = [[*GEN[:2], f"{name}.yaml", *GEN[3:], "-m", "1"] for name in names]
    opwright(*GEN)
    for child in [subprocess.Popen([INSTALLED, *words]) for words in runs]:
        assert child.wait() == 0
    at_once = everything(tmp_path / "out")
    shutil.rmtree("out")
    for words in [GEN, *runs]:
        run(INSTALLED, *words)

    def lines(files):
        return {name: sorted((text or b"").split()) for name, text in files.items()}

    assert lines(at_once) == lines(everything(tmp_path / "out"))


@pytest.mark.parametrize("words", [["new", "out"], GEN])
def test_a_new_project_spares_a_file_that_appears_meanwhile(tmp_path, interrupted, words):
    opwright(*words)
    (name, *_) = (name for name in ("ops.yaml", "build.sh") if (tmp_path / "out" / name).exists())
    shutil.rmtree("out")
    child = subprocess.Popen(
        [INSTALLED, *words],
        env=interrupted.environment("linkat", 1, signal.SIGSTOP),
        stderr=subprocess.PIPE,
        text=True,
    )
    os.waitpid(child.pid, os.WUNTRACED)
    write(tmp_path / "out", {name: "mine"})
    child.send_signal(signal.SIGCONT)
    assert f"{name}: this file already exists" in child.communicate()[1]
    assert everything(tmp_path / "out") == {name: b"mine"}


def test_new_does_not_write_through_a_link(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/ops.yaml").symlink_to("../elsewhere")
    assert "already exists" in opwright("new", "p", status=1).stderr
    assert os.listdir("p") == ["ops.yaml"]


@pytest.mark.parametrize("words", [["new", "out"], GEN, [*GEN, "-lan", "cpp"]])
def test_a_project_that_is_interrupted(tmp_path, interrupted, words):
    out = tmp_path / "out"
    opwright(*words)
    whole = everything(out)
    assert "already" in opwright(*words, status=1).stderr
    shutil.rmtree(out)
    before = everything(tmp_path)
    interrupted(words, "fwrite", 3)
    assert limited(words, resource.RLIMIT_FSIZE, 300).returncode == 1
    assert everything(tmp_path) == before
    interrupted(words, "linkat", 2, by=signal.SIGINT)
    assert everything(out) == whole
    files = sum(contents is not False for contents in whole.values())
    for step in range(2, files + 1, 1 + files // 8):
        shutil.rmtree(out)
        interrupted(words, "linkat", step)
        assert everything(out).items() < whole.items()
        if subprocess.run([INSTALLED, *words], capture_output=True).returncode:
            run(INSTALLED, *words, "-m", "1")
        assert everything(out) == whole


def test_a_killed_update_is_not_taken_for_an_edit(tmp_path, interrupted):
    def with_type(name):
        write(tmp_path, {"ops.yaml": OPS.replace("f32", name)})
        return GEN

    opwright(*with_type("i32"))
    whole = everything(tmp_path / "out")
    mine = {".opwright-0000000000000001": "mine"}
    write(tmp_path / "out/op_proto", mine)
    interrupted([*with_type("f16"), "-m", "1"], "rename", 3)
    assert opwright(*with_type("i64"), "-m", "1").stderr == ""
    assert opwright(*with_type("i32"), "-m", "1").stderr == ""
    (tmp_path / "out/op_proto" / next(iter(mine))).unlink()
    after = everything(tmp_path / "out")
    for files in (whole, after):
        files["cmake/util/generated.sha256"] = sorted(files["cmake/util/generated.sha256"].split())
    assert after == whole


def test_more_files_than_may_be_open(tmp_path):
    opwright(*GEN[:-1], "whole")
    assert limited(GEN, resource.RLIMIT_NOFILE, 16).returncode == 0
    assert everything(tmp_path / "out") == everything(tmp_path / "whole")


def test_a_saved_model_goes_into_the_folder_that_is_there(tmp_path, interrupted):
    write(tmp_path, {"saved/variables/index": "values"})
    (tmp_path / "saved/assets").mkdir()
    (tmp_path / "saved/saved_model.pb").write_bytes(b"\x08\x01\x12\x1f\x12\x1d" + GRAPH_DEF)
    words = ["map", "saved", "--ops", ".", "-o", "link"]
    (tmp_path / "real").mkdir(0o710)
    (tmp_path / "link").symlink_to("real")
    before = everything(tmp_path)
    interrupted(words, "fwrite", 2)
    assert everything(tmp_path) == before
    opwright(*words)
    assert everything(tmp_path / "real").keys() == everything(tmp_path / "saved").keys()
    assert (tmp_path / "real/variables/index").read_text() == "values"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o710
