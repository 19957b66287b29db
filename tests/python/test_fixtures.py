"""What users stored with earlier releases still opens. The files in tests/fixtures never change."""

import json
import shutil

import numpy as np
import pytest
from support import ROOT, build, constant_project, opwright, python

from hosts import BF16, E4M3, HOSTS, host
from opwright import Graph

FROZEN = ROOT / "tests/fixtures/format1"
EXACT = ROOT / "tests/fixtures/exact_floats"  # nodes of that library, with a scale of 0.1 in f64
LIBRARY = FROZEN / "libfrozen.so"
SECOND = ROOT / "tests/fixtures/format2/libfrozen2.so"
X, PICKED = np.float32([[1, 2, 3]]), np.int64([2, 0])


@pytest.mark.parametrize("where", HOSTS)
def test_the_library_runs(where):
    call = host(where, LIBRARY)
    assert call("shift", X, PICKED, np.float32([1, 0]), tags=[4])[0].tolist() == [[7, 2]]
    with pytest.raises(Exception, match="off, with 1 tags"):
        call("shift", X, PICKED, mode="off")


@pytest.mark.host("torch")
def test_the_library_traces():
    import torch

    from opwright.torch import load

    compiled = torch.compile(load(LIBRARY).shift, fullgraph=True, dynamic=True, backend="aot_eager")
    assert compiled(torch.ones(4, 3), torch.from_numpy(PICKED)).shape == (4, 2)


def holds_all_of(now, then):
    if isinstance(then, dict):
        return all(holds_all_of(now[key], value) for key, value in then.items())
    return (
        len(now) == len(then) and all(map(holds_all_of, now, then))
        if isinstance(then, list)
        else now == then
    )


@pytest.mark.parametrize("name", ["ops.yaml", "libfrozen.so"])
def test_definitions_read_whole(name):
    shown = json.loads(opwright("show", "--json", FROZEN / name).stdout)
    assert holds_all_of(shown, json.loads((FROZEN / "shown.json").read_text()))


@pytest.mark.host("onnxruntime")
def test_the_project_builds_and_serves_the_model(tmp_path):
    from hosts.in_onnxruntime import session

    for library in (LIBRARY, build(shutil.copytree(FROZEN, tmp_path / "copy"))):
        (y,) = session(FROZEN / "model.onnx", library).run(None, {"x": X, "picked": PICKED})
        assert y.tolist() == [[9, 3]]


@pytest.mark.host("onnxruntime")
@pytest.mark.parametrize("name", ["graph.onnx", "graph_as_text.onnx"])
def test_saved_graphs_run(tmp_path, name):
    from hosts.in_onnxruntime import session

    np.save(tmp_path / "x.npy", X)
    for library in (LIBRARY, build(shutil.copytree(FROZEN, tmp_path / "copy"))):
        opwright("run", FROZEN / name, "--lib", library, "--input=x=x.npy", "-o", ".", cwd=tmp_path)
        assert np.load(tmp_path / "y.npy").tolist() == [[6, 2]]
        assert session(FROZEN / "graph_as_text.onnx", library).run(None, {"x": X})[0].tolist() == [
            [6, 2]
        ]


@pytest.mark.host("onnxruntime")
def test_a_saved_graph_keeps_64_bits(tmp_path):
    from hosts.in_onnxruntime import session

    library = build(shutil.copytree(FROZEN, tmp_path / "copy"))
    (y,) = session(EXACT / "graph.onnx", library).run(None, {"x": X.astype("f8")})
    assert y.tolist() == [[3 * 0.1, 0.1]]


@pytest.mark.host("torch")
def test_a_saved_module_runs(tmp_path):
    source = """
        import sys, torch
        torch.ops.load_library(sys.argv[1])
        print(torch.jit._serialization.load(sys.argv[2])(torch.tensor([[1.0, 2, 3]])).tolist())
    """
    library = build(shutil.copytree(FROZEN, tmp_path / "copy"))
    assert python(source, library, FROZEN / "traced.pt") == "[[6.0, 2.0]]\n"


@pytest.mark.host("torch")
def test_a_saved_backward_pass_runs():
    """The gradient of sum(x * x) + 0 * sum(shift(x)), which checks that only zeros reach shift."""
    source = """
        import sys, torch, opwright.torch
        opwright.torch.load(sys.argv[1])
        print(torch.jit._serialization.load(sys.argv[2])(torch.tensor([[1.0, 2, 3]])).tolist())
    """
    assert python(source, LIBRARY, FROZEN / "backward.pt") == "[[2.0, 4.0, 6.0]]\n"


@pytest.mark.host("tensorflow")
def test_tensorflow_graphs_run(tmp_path):
    source = """
        import sys, tensorflow as tf
        tf.load_op_library(sys.argv[1])
        for path, dtype in zip(sys.argv[2:], (tf.float32, tf.float64)):
            saved = tf.compat.v1.GraphDef.FromString(open(path, "rb").read())
            run = tf.function(lambda x: tf.graph_util.import_graph_def(saved, {"x": x}, ["y:0"]))
            print(run(tf.constant([[1, 2, 3]], dtype))[0].numpy().tolist())
    """
    library = build(shutil.copytree(FROZEN, tmp_path / "copy"))
    printed = python(source, library, FROZEN / "tensorflow.pb", EXACT / "tensorflow.pb")
    assert printed == f"[[9.0, 3.0]]\n[[{3 * 0.1}, 0.1]]\n"


@pytest.mark.host("jax")
def test_an_xla_call_runs(tmp_path):
    source = """
        import sys, jax, numpy as np, opwright.jax
        opwright.jax.load(sys.argv[1])
        call = jax.ffi.ffi_call("frozen::shift", jax.ShapeDtypeStruct((1, 2), np.float32))
        named = {"opw_counts": np.int64([1, 1, 0, 0, 0, 0]), "opw_widen": np.int64([1])}
        y = call(np.float32([[1, 2, 3]]), np.int32([2, 0]), scale=np.float64(3), **named)
        print(y.tolist())
    """
    library = build(shutil.copytree(FROZEN, tmp_path / "copy"))
    assert python(source, library) == "[[9.0, 3.0]]\n"


@pytest.mark.host("run")
def test_the_librarys_callbacks_run_in_this_runtime():
    with pytest.raises(Exception, match="group: 3 is too many"):
        host("run", LIBRARY)("group", X, X, X, body=three_inputs())


def three_inputs():
    graph = Graph()
    first, _, _ = map(graph.input, "abc")
    graph.output(first)
    return graph.text()


@pytest.mark.parametrize("where", HOSTS)
@pytest.mark.parametrize("dtype", [np.dtype("f4"), BF16, E4M3], ids=str)
def test_format_2_looks_up(where, dtype):
    table = np.float32([[1, 3], [2, 4]]).astype(dtype).T
    (y,) = host(where, SECOND)("lookup", table, np.int64([[1], [-1], [0]]), scale=0.5)
    assert (y.dtype, y.tolist()) == (np.float32, [[[1.5, 2]], [[0, 0]], [[0.5, 1]]])


@pytest.mark.parametrize("where", HOSTS)
def test_format_2_refuses_and_writes_a_list(where):
    call = host(where, SECOND)
    with pytest.raises(Exception, match="0..V or -1"):
        call("lookup", X, np.int64([-2]))
    with pytest.raises(Exception, match="the scale is zero"):
        call("lookup", X, np.int64([0]), scale=0.0)
    stepped = call("step", [X[0], X[0, :1]], [X[0] / 2, X[0, :1]])
    assert [p.tolist() for p in stepped] == [[0.5, 1, 1.5], [0]]


@pytest.mark.host("onnxruntime")
def test_a_saved_node_divides_its_inputs_by_its_counts(tmp_path):
    """Three parameters and one gradient, which would otherwise be read as two of each."""
    from hosts.in_onnxruntime import session

    feeds = {"a": X[0] * 4, "b": X[0] * 3, "c": X[0] * 2, "d": X[0]}
    for library in (SECOND, build(shutil.copytree(SECOND.parent, tmp_path / "copy"))):
        stepped = session(SECOND.with_name("counts.onnx"), library).run(None, feeds)
        assert [p.tolist() for p in stepped] == [[3, 6, 9], [3, 6, 9], [2, 4, 6]]


@pytest.mark.host("torch")
def test_format_2_is_cast_and_batched():
    import torch

    from opwright.torch import load

    lookup, table = load(SECOND).lookup, torch.tensor([[1.001], [2]])
    with torch.autocast("cpu", torch.bfloat16):
        assert lookup(table, torch.tensor([0])).item() == 1
    mapped = torch.vmap(lookup, (None, 0))(table, torch.tensor([[1], [-1]]))
    assert mapped.tolist() == [[[2]], [[0]]]


@pytest.mark.host("run")
def test_format_2_is_shown_and_runs_todays_operators(tmp_path):
    from opwright.numpy import load

    shown = [opwright("show", "--json", path).stdout for path in (SECOND, SECOND.parent)]
    assert shown[0] == shown[1]
    graph = Graph()
    graph.output(graph.call(load(build(constant_project(tmp_path, 3))).f, graph.input("x")))
    assert load(SECOND).group(np.float32([9]), body=graph).tolist() == [3]
