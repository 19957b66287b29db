"""`show`, `new --from` and `map` on TensorFlow's graphs and SavedModels."""

import json
import re
import shutil

import pytest
from google.protobuf import text_format
from support import ROOT, build, opwright, python, write

FLOAT, INT32 = "{type: DT_FLOAT}", "{type: DT_INT32}"
UNKNOWN_FIELD = b"\xfa\x3f\x04kept"  # number 1023


def node(name, op, *inputs, more="", key="node", **attrs):
    pairs = "".join(f"attr {{key: '{k}' value {v}}} " for k, v in attrs.items())
    return f"{key} {{name: '{name}' op: '{op}' input: {list(inputs)} {pairs} {more}}}"


def graph_of(*parts):
    from tensorflow.core.framework import graph_pb2

    return text_format.Parse(" ".join(parts), graph_pb2.GraphDef())


def save(path, message):
    path.write_bytes(message.SerializeToString())
    return path


def unmapped(model, *more):
    listed = json.loads(opwright("show", model, "--json", *more).stdout)["unmapped"]
    return {entry["origin"]: entry for entry in listed}


def placeholder(name="x"):
    return node(name, "Placeholder", dtype=FLOAT, shape="{shape {dim {size: -1} dim {size: 3}}}")


def ints(name, size, *values):
    tensor = f"dtype: DT_INT32 tensor_shape {{dim {{size: {size}}}}} int_val: {list(values)}"
    return node(name, "Const", dtype=INT32, value=f"{{tensor {{{tensor}}}}}")


def function(*body):
    signature = (
        "name: 'f' input_arg {name: 'a' type: DT_FLOAT} output_arg {name: 'r' type: DT_FLOAT}"
    )
    return f"library {{function {{signature {{{signature}}} {' '.join(body)}}}}}"


# What the models are saved with: other names throughout, and a default that saving leaves out.
THEIRS = {
    "ops.yaml": """
        library: acme
        ops:
          halves:
            inputs:
              a: f32[N]
            attrs:
              gain: float = 3
            outputs:
              up: f32[N]
              down: f32[N]
    """,
    "kernels/halves.c": '#include "halves.h"\nOPW_KERNEL(halves) { return OPW_OK; }\n',
}
OURS = {
    "ops.yaml": """
        library: mine
        ops:
          both:
            types:
              T: [f32, f64]
            inputs:
              x: T[N]
              bias: T[N]?
            attrs:
              name: float
              shift: int = 10
              limit: int?
              pads: int[]?
            outputs:
              Plus: T[N]
              minus: T[N]
            from:
              - {framework: tensorflow, origin: AcmeHalves, attrs: {name: gain, shift: up = 10}}
          total:
            inputs:
              xs: f32[N] for i < n
            attrs:
              steps: int[]
            outputs:
              y: f32[N]
            from:
              - {framework: tensorflow, origin: Total, attrs: {steps: input 0}}
    """,
    "kernels/both.c": """
        #include "both.h"
        OPW_KERNEL(both) {
          if (a->bias || a->has_limit || a->has_pads) return opw_fail(ctx, "not absent");
          for (int64_t i = 0; i < a->N; i++) {
            a->Plus[i] = a->x[i] * a->name + a->shift;
            a->minus[i] = -a->x[i];
          }
          return OPW_OK;
        }
    """,
    "kernels/total.c": """
        #include "total.h"
        OPW_KERNEL(total) {
          for (int64_t j = 0; j < a->N; j++) {
            a->y[j] = 0;
            for (int i = 0; i < a->n; i++) a->y[j] += a->xs[i][j] * a->steps[i];
          }
          return OPW_OK;
        }
    """,
}


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return write(tmp_path_factory.mktemp("ours"), OURS)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A SavedModel, beside the list of the ops that TensorFlow had before it loaded any."""
    folder = tmp_path_factory.mktemp("saved")
    (folder / "words.txt").write_text("an asset")
    source = """
        import sys, pathlib, tensorflow as tf
        from tensorflow.python.client import pywrap_tf_session as c_api
        pathlib.Path("ops").write_bytes(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
        acme = tf.load_op_library(sys.argv[1])
        model = tf.Module()
        model.weight = tf.Variable([1.0, 2.0])
        model.words = tf.saved_model.Asset("words.txt")

        @tf.function(input_signature=[tf.TensorSpec([2])])
        def call(x):
            up, down = acme.acme_halves(x * model.weight)
            return acme.acme_halves(down, gain=0.5)[0], up

        model.call = call
        tf.saved_model.save(model, "model")
    """
    python(source, build(write(folder / "theirs", THEIRS)), cwd=folder)
    return folder / "model"


def test_the_standard_ops_are_tensorflows(saved):
    from tensorflow import __version__ as version
    from tensorflow.core.framework import op_def_pb2

    listed, heading = {}, None
    for line in (ROOT / "src/models/tensorflow/ops.txt").read_text().splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif not line.startswith("#"):
            listed.update(dict.fromkeys(line.split(), heading))
    wanted = {}
    for op in op_def_pb2.OpList.FromString((saved.parent / "ops").read_bytes()).op:
        types = {arg.type_attr or arg.type_list_attr or str(arg.type) for arg in op.output_arg}
        several_lists = len(op.output_arg) > 1 and op.output_arg[0].type_list_attr
        wanted[op.name] = types.pop() if len(types) == 1 and not several_lists else "0"
    if version.startswith("2.16."):  # some of its ops have since gone, or gained outputs
        wanted = {name: wanted[name] for name in wanted if listed.get(name, "0") != "0"}
        del wanted["XlaSparseDenseMatmulWithCsrInput"]  # which has since gained its T
    assert wanted.items() - listed.items() == set()


def test_listing(tmp_path):
    graph = graph_of(
        placeholder(),
        ints("sizes", 2, 3, 2),
        node("less", "Less", "x", "x", T=FLOAT),
        node("text", "AsString", "x", T=FLOAT),
        node(
            "odd", "Odd", "x", "sizes", "less", "^text", T=FLOAT, mode="{s: 'up'}", _note="{i: 1}"
        ),
        node("last", "Words", "text", "odd:1"),
        node("call", "f", "x"),
        function(*(node(name, "Inner", "a", key="node_def") for name in "bc")),
    )
    found = unmapped(save(tmp_path / "g.pb", graph))
    assert {k: v["count"] for k, v in found.items()} == {"Odd": 1, "Words": 1, "Inner": 2}
    assert found["Odd"]["inputs"] == [["f32[?, 3]"], ["i32[2]"], ["bool"]]
    assert len(found["Odd"]["outputs"]) == 2
    assert "mode" in str(found["Odd"]["attrs"])
    assert "_note" not in str(found["Odd"]["attrs"])
    assert found["Inner"]["inputs"] == [["f32"]]
    assert found["Words"]["unsupported"]
    assert not found["Odd"]["unsupported"]


def test_a_saved_model_is_listed(saved, ours):
    for path in saved, saved / "saved_model.pb":
        (entry,) = unmapped(path).values()
        assert (entry["origin"], entry["count"], len(entry["outputs"])) == ("AcmeHalves", 2, 2)
        assert entry["inputs"] == [["f32[2]"]]
    assert unmapped(saved, "--ops", ours) == {}


RESHAPE = {
    "shapes.c": """
        #include "reshape_cust.h"
        opw_status new_shape(const opw_context *ctx, int item, opw_shape *shape) {
          const opw_tensor *sizes = &ctx->inputs[1].tensor;
          if (opw_elements(sizes) > OPW_MAX_RANK) return opw_fail(ctx, "too many axes");
          shape->rank = opw_elements(sizes);
          for (int i = 0; i < shape->rank; i++)
            shape->sizes[i] = sizes->data ? ((const int32_t *)sizes->data)[i] : OPW_UNKNOWN_SIZE;
          return OPW_OK;
        }
    """,
    "kernels/reshape_cust.c": """
        #include "reshape_cust.h"
        OPW_KERNEL(reshape_cust) {
          const int64_t count = opw_elements(&ctx->inputs[0].tensor);
          if (count != opw_elements(ctx->outputs)) return opw_fail(ctx, "the sizes differ");
          memcpy(a->y, a->x0, count * sizeof *a->y);
          return OPW_OK;
        }
    """,
}


@pytest.fixture(scope="module")
def reshape(tmp_path_factory):
    """The project that `new --from` starts, finished as its user would, with the graph in it."""
    folder = tmp_path_factory.mktemp("reshape")
    graph = graph_of(
        placeholder(),
        node("shape", "Placeholder", dtype=INT32, shape="{shape {dim {size: 2}}}"),
        node("out", "ReshapeCust", "x", "shape", T=FLOAT, Tshape=INT32),
    )
    project = folder / "cust"
    opwright("new", project, "--from", save(folder / "g.pb", graph))
    text = (project / "ops.yaml").read_text()
    text = re.sub(r"x0:\s+rule: f32", r"\g<0>[...]", text)
    text = re.sub(r"x1:\s+rule: i32", r"\g<0>[R]", text)
    text = re.sub(r"y:(\s+)rule: f32", r"\g<0>\1shape: new_shape", text)
    return write(project, {"ops.yaml": text + "build:\n  sources: shapes.c\n", **RESHAPE})


def test_reshape_cust_has_an_aicpu_project(reshape, tmp_path):
    opwright("gen", "-i", reshape, "-f", "tf", "-c", "aicpu", "-out", tmp_path / "made")
    (plugin,) = (tmp_path / "made/framework").rglob("*.cc")
    assert 'OriginOpType("ReshapeCust")' in plugin.read_text()
    assert list((tmp_path / "made/cpukernel").rglob("reshape_cust*"))


def test_mapped_models_run_in_a_fresh_tensorflow(reshape, saved, ours, tmp_path):
    opwright("map", reshape.parent / "g.pb", "--ops", reshape, "-o", tmp_path / "reshape.pb")
    opwright("map", saved, "--ops", ours, "-o", f"{tmp_path}/model/")
    graph = graph_of(
        node("x", "Placeholder", dtype=FLOAT),
        ints("steps", 2, 5),
        node("call", "f", "x"),
        node("unused", "AcmeHalves", "x", gain="{f: 2}"),
        node("out", "Total", "steps", "x", "call", "^unused", "^steps", N="{i: 2}"),
        function(
            node(
                "h",
                "AcmeHalves",
                "a",
                key="node_def",
                gain="{f: 2}",
                _output_shapes="{list {shape {dim {size: 2}} shape {dim {size: 2}}}}",
            ),
            "ret {key: 'r' value: 'h:opw_output_0:0'}",
        ),
    )
    opwright("map", save(tmp_path / "g.pb", graph), "--ops", ours, "-o", tmp_path / "total.pb")
    source = """
        import sys, pathlib, tensorflow as tf
        for library in sys.argv[1:]:
            tf.load_op_library(library)

        def run(path, *feeds):
            with tf.Graph().as_default(), tf.compat.v1.Session() as session:
                graph = tf.compat.v1.GraphDef.FromString(pathlib.Path(path).read_bytes())
                tf.import_graph_def(graph, name="")
                for feed in feeds:
                    print(session.run("out:0", feed).tolist())

        x = [[1, 2, 3], [4, 5, 6]]
        run("reshape.pb", {"x:0": x, "shape:0": [3, 2]}, {"x:0": x, "shape:0": [1, 6]})
        run("total.pb", {"x:0": [1, 2]})
        model = tf.saved_model.load("model")
        print([y.numpy().tolist() for y in model.call([2.0, 4.0])])
        print(tf.io.read_file(model.words).numpy().split().count(b"asset"))
    """
    printed = python(source, build(reshape), build(ours), cwd=tmp_path)
    assert [json.loads(line) for line in printed.splitlines()] == [
        [[1, 2], [3, 4], [5, 6]],
        [[1, 2, 3, 4, 5, 6]],
        [65, 80],
        [[9, 6], [16, 34]],
        1,
    ]
    from tensorflow.core.protobuf import saved_model_pb2

    written = saved_model_pb2.SavedModel.FromString(
        (tmp_path / "model/saved_model.pb").read_bytes()
    )
    defined = {op.name for op in written.meta_graphs[0].meta_info_def.stripped_op_list.op}
    assert defined & {"AcmeHalves", "Mul"} == {"Mul"}
    assert not (tmp_path / "model/fingerprint.pb").exists()


def test_everything_else_is_intact(ours, tmp_path):
    graph = graph_of(
        node("x", "Placeholder", dtype=FLOAT),
        ints("steps", 1, 7),
        node("out", "Total", "steps", "x", "^x", more="device: '/cpu:0'", _note="{s: 'mine'}"),
        function(node("n", "Neg", "a", key="node_def", T=FLOAT)),
        "versions {producer: 27}",
    )
    for message in graph, graph.node[0], graph.node[2], graph.library.function[0]:
        message.MergeFromString(UNKNOWN_FIELD)
    opwright("map", save(tmp_path / "g.pb", graph), "--ops", ours, "-o", tmp_path / "out.pb")
    written = (tmp_path / "out.pb").read_bytes()
    before, after = (tmp_path / "g.pb").read_bytes().split(graph.node[2].SerializeToString())
    assert written.startswith(before[:-1])
    assert written.endswith(after)
    mapped = type(graph).FromString(written).node[2]
    wanted = node(
        "out",
        "MineTotal",
        "x",
        "^x",
        more="device: '/cpu:0'",
        _note="{s: 'mine'}",
        opw_in0="{i: 1}",
        steps="{list {i: 7}}",
    )
    (wanted,) = graph_of(wanted).node
    wanted.MergeFromString(UNKNOWN_FIELD)
    assert mapped == wanted


def test_a_bare_graph_need_not_use_or_type_every_output(tmp_path):
    ops = """
    library: mine
    ops:
      top:
        inputs: {x: "f32[N, C]"}
        outputs: {at: "i32[N]", most: "f32[N]"}
        from: [{framework: tensorflow, origin: Top}]
      copies:
        inputs: {x: "f32[N, C]"}
        attrs: {count: int}
        outputs: {ys: "f32[N, C] for i < count"}
        from: [{framework: tensorflow, origin: Copies}]
    """
    graph = graph_of(
        placeholder(),
        node("copies", "Copies", "x", count="{i: 3}"),
        node("top", "Top", "copies:1", T=FLOAT),
        node("other", "Copies", "x", count="{i: 1}"),
    )
    model, out = save(tmp_path / "g.pb", graph), tmp_path / "out.pb"
    opwright("map", model, "--ops", write(tmp_path, {"ops.yaml": ops}), "-o", out)
    _, copies, top, other = type(graph).FromString(out.read_bytes()).node
    assert top.op == "MineTop"
    assert [[value.i for value in n.attr.values()] for n in (copies, other)] == [[3, 3], [1, 1]]
    assert "being read" in opwright("map", model, "--ops", tmp_path, "-o", model, status=1).stderr
    opwright("new", tmp_path / "new", "--from", model)
    assert " for " not in (tmp_path / "new/ops.yaml").read_text()


def test_lists_of_different_lengths_are_divided_by_an_attribute(tmp_path):
    ops = """
    library: mine
    ops:
      step:
        inputs:
          params: mut f32[*s[i]] for i < N
          grads: f32[*s[i]] for i < N
          peaks: mut f32[*s[j]] for j < M
        attrs: {M: int}
        from: [{framework: tensorflow, origin: Step}]
    """
    graph = graph_of(placeholder(), node("step", "Step", *["x"] * 5, M="{i: 1}"))
    model, out = save(tmp_path / "g.pb", graph), tmp_path / "out.pb"
    opwright("map", model, "--ops", write(tmp_path, {"ops.yaml": ops}), "-o", out)
    attrs = type(graph).FromString(out.read_bytes()).node[1].attr
    counts = {key: attrs[f"opw_{key}"].i for key in ("in0", "in1", "in2", "out0", "out1")}
    assert counts == {"in0": 2, "in1": 2, "in2": 1, "out0": 2, "out1": 1}
    ops = ops.replace("attrs: {M: int}", "").replace("Step}", "Step, ignore: [M]}")
    done = opwright("map", model, "--ops", write(tmp_path, {"ops.yaml": ops}), "-o", out, status=1)
    assert "make each list's length an int attribute" in done.stderr


def test_an_output_that_cannot_be_placed_is_refused(ours, tmp_path):
    body = function(
        node("h", "AcmeHalves", "a", key="node_def", gain="{f: 2}"),
        node("s", "Sub", "h:up:0", "h:down:0", key="node_def", T=FLOAT),
    )
    model = save(tmp_path / "g.pb", graph_of(body))
    done = opwright("map", model, "--ops", ours, "-o", tmp_path / "out.pb", status=1)
    assert "uses its output 'up'" in done.stderr
    assert list(tmp_path.iterdir()) == [model]


def test_a_saved_model_is_written_whole_or_not_at_all(saved, ours, tmp_path):
    taken = write(tmp_path / "taken", {"notes.txt": "mine"})
    assert "exists" in opwright("map", saved, "--ops", ours, "-o", taken, status=1).stderr
    assert [path.name for path in taken.iterdir()] == ["notes.txt"]
    broken = shutil.copytree(saved, tmp_path / "broken")
    (broken / "variables/lost").symlink_to("nowhere")
    assert "lost" in opwright("map", broken, "--ops", ours, "-o", tmp_path / "out", status=1).stderr
    assert set(tmp_path.iterdir()) == {taken, broken}


def test_cut_off_and_wrong_files(saved, ours, tmp_path):
    whole = graph_of(node("y", "Neg", "x", T=FLOAT), placeholder()).SerializeToString()
    model = (saved / "saved_model.pb").read_bytes()
    cases = [("g.pb", whole[:size]) for size in (0, 1, 9, whole[1] + 2, len(whole) - 1)]
    cases += [("g.pb", model), ("g.pb", b"node { name: 'x' }"), ("saved_model.pb", whole)]
    cases += [("saved_model.pb", model[:size]) for size in (2, len(model) // 2)]
    for name, data in cases:
        (tmp_path / name).write_bytes(data)
        done = opwright("map", tmp_path / name, "--ops", ours, "-o", tmp_path / "out", status=1)
        assert name in done.stderr
        assert "cut short" in done.stderr
        assert not list(tmp_path.glob("out*"))
