"""Runs the ONNX, TensorFlow and Caffe plugins on nodes as the graph engine's parsers show them."""

import json
import re
import struct

import numpy as np
import pytest
from hosts.ascend_driver import (
    AICPU,
    ASCEND_C,
    VENDOR,
    Driver,
    compile_driver,
    generate,
    sources_of,
)

CAFFE, TENSORFLOW, ONNX = range(3)
MORE = """
  omitting:
    inputs: {x: "f32[N]"}
    attrs: {slope: float = 0.5, axis: int = 7, limit: "int?"}
    outputs: {y: "f32[N]"}
    from:
      - {framework: onnx, origin: "ai.onnx::6..::LeakyRelu", attrs: {slope: alpha}}
      - {framework: onnx, origin: "ai.onnx::11..14::Softmax", constants: {slope: 1}}
      - {framework: caffe, origin: ELU, attrs: {slope: alpha}}
      - framework: onnx
        origin: com.acme::1::Stated
        attrs: &stated {slope: alpha = 0.1, axis: slope = -1, limit: top_k = 0}
      - {framework: tensorflow, origin: Stated, attrs: *stated}
      - {framework: caffe, origin: Stated, attrs: *stated}
      - {framework: onnx, origin: "com.acme::1::Unstated"}
      - {framework: tensorflow, origin: Unstated}
      - {framework: caffe, origin: Unstated}
  around:
    inputs: {xs: "f32[D] for i < N", middle: "f32[D]", ws: "f32[D] for i < N", last: "f32[D]"}
    outputs: {ys: "f32[D] for i < N", zs: "f32[D] for i < N", y: "f32[D]"}
  between:
    inputs: {xs: "f32[D] for i < N"}
    outputs: {y: "f32[D]", ys: "f32[D] for i < N", z: "f32[D]"}
  drawn:
    inputs: {x: "f32[N]", scale: "f32[N]?", bias: "f32[N]?"}
    attrs:
      gain: float = 0.1234567891
      name: str = "plain"
      count: int?
      sizes: int[]?
      steps: int[] = [1]
    outputs: {y: "f32[N]"}
    stateful: true
    from: [{framework: tensorflow, origin: Gap, inputs: {x: 0, bias: 1}}]
  uneven:
    inputs: {xs: "mut f32[D] for i < N", ws: "mut f32[D] for j < M", last: "f32[D]?"}
    outputs: {y: "f32[D]"}
  keyed:
    inputs: {x: "f32[N]"}
    attrs: {type: str = "ours"}
    outputs: {y: "f32[N]"}
"""


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "ops.yaml").write_text((VENDOR / "project/ops.yaml").read_text() + MORE)
    for framework, unit in [("onnx", AICPU), ("tf", ASCEND_C), ("caffe", AICPU)]:
        generate(folder / "ops.yaml", folder / framework, framework, unit)
    return folder


@pytest.fixture(scope="module")
def plugins(projects):
    unit = [VENDOR / "driver.cc", *sources_of(projects, "onnx/op_proto/*.h")]
    for source in sources_of(projects, "*/framework/*/*.cc"):
        # The three projects' parsers have the same names.
        source.write_text(re.sub(r"\bParse(?!Params)", source.parent.name, source.read_text()))
        unit.append(source)
    # CANN's plugins are built with the old ABI.
    driver = Driver(
        compile_driver(projects, [unit], [], projects / "driver.so", ["-D_GLIBCXX_USE_CXX11_ABI=0"])
    )

    def parse(framework, origin, attrs=None, **plain):
        if framework == ONNX and plain:
            plain = onnx(*[onnx_attribute(*item) for item in plain.items()])
        return driver("parse", f"{framework} {origin}", [], [], (attrs or {}) | plain)

    return parse


def onnx(*attributes):
    return {"attribute": json.dumps({"attribute": attributes})}


def onnx_attribute(name, value):
    if isinstance(value, float):
        return {"name": name, "type": 1, "f": f"{value:g}"}
    return {"name": name} | (
        {"type": 2, "i": value} if isinstance(value, int) else {"type": 3, "s": value}
    )


def digits(*reals):
    return struct.pack(f">{len(reals)}d", *reals).hex()


def has(got, **wanted):
    assert {key: got.get(key) for key in ("status", *wanted)} == {"status": 0, **wanted}


@pytest.fixture
def refuses(plugins, capfd):
    def check(why, *node, **attrs):
        assert plugins(*node, **attrs)["status"] > 1
        assert why in capfd.readouterr().err

    return check


THEIRS = [
    {"name": "alpha", "type": 1, "f": "0.25"},
    {"name": "n", "type": 2},
    {"name": "flag", "type": 2, "i": 1},
    {"name": "text", "type": 3, "s": r"a \"b\", \\}\n\303\2511\'"},
    {"name": "ints", "type": 7, "ints": [-1, 2**62 + 1]},
    {"name": "reals", "type": 6, "floats": [0.5, -2]},
    {"name": "kind", "type": 2, "i": 10},
    {"name": "unused", "type": 2, "i": 1},
]
CONSTANTS = {"type": "Mapped", "mode": "b", "pad": [4], "one": 1, "as": 9}
OWN = {"alpha": 0.25, "n": 3, "flag": True, "text": "t", "ints": [1, 2], "reals": [0.5]}


def test_an_onnx_plugin_parses_attributes(plugins):
    got = plugins(ONNX, "com.acme::2::Theirs", onnx(*THEIRS))
    has(got, **CONSTANTS, gain=0.25, n=0, flag=1, ints=[-1, 2**62 + 1], reals=[0.5, -2], kind=1)
    has(got, text='a "b", \\}\n\u00e91\'', aicpu=1, order=[])


def test_onnx_origins(plugins):
    taken = [plugins(ONNX, f"com.acme::{i}::Theirs", onnx(*THEIRS))["status"] for i in range(1, 5)]
    assert taken == [1, 0, 0, 1]
    for origin in ("ai.onnx::11::Cast", "extra::1::cast"):
        has(plugins(ONNX, origin, to=1), type="Cast", to=0)
    # What `opwright map` makes of a node.
    has(plugins(ONNX, "extra::1::mapped", gain=2.0), gain=2)
    has(plugins(TENSORFLOW, "ExtraOmitting", limit=[3], axis=1), limit=3, axis=1)


@pytest.mark.parametrize(
    "attribute",
    [
        {"name": "odd", "type": 2},
        {"name": "n", "type": 3, "s": "1"},
        {"name": "n", "type": 1, "f": "1.5"},
        {"name": "n", "type": 2, "ref_attr_name": "outer"},
        {"name": "flag", "type": 2, "i": 2},
        {"name": "text", "type": 3, "s": r"a\000b"},
        {"name": "reals", "type": 6, "floats": [None]},
        {"name": "opw_exact_alpha", "type": 3, "s": "3fd"},
    ],
)
def test_an_onnx_value_that_would_change_is_refused(refuses, attribute):
    others = [other for other in THEIRS if other["name"] != attribute["name"]]
    refuses(f"attribute {attribute['name']}", ONNX, "com.acme::2::Theirs", onnx(*others, attribute))


def test_tensorflow_and_caffe_plugins(plugins, refuses):
    wanted = {**CONSTANTS, "gain": 0.25, "n": 3, "flag": 1, "text": "t", "ints": [1, 2], "kind": 1}
    attrs = OWN | {"kind": np.dtype("f2"), "T": np.dtype("f4"), "_class": "c"}
    has(plugins(TENSORFLOW, "Theirs", attrs), **wanted, aicpu=0, order=[1, 0], T=0)
    has(plugins(CAFFE, "Theirs", OWN, kind=10), **wanted, aicpu=1, order=[])
    has(plugins(TENSORFLOW, "Theirs", attrs, alpha=2, ints=5), gain=2, ints=[5])
    refuses("nothing takes the attribute transposed", TENSORFLOW, "Theirs", attrs, transposed=True)
    refuses("attribute text", CAFFE, "Theirs", OWN, kind=10, text=1)


@pytest.mark.parametrize(
    ("framework", "origin", "wanted"),
    [
        (ONNX, "ai.onnx::16::LeakyRelu", {"slope": float(np.float32(0.01)), "axis": None}),
        (ONNX, "ai.onnx::12::Softmax", {"axis": 1}),
        (ONNX, "ai.onnx::13::Softmax", {"axis": -1}),
        (CAFFE, "ELU", {"slope": 1}),
        (ONNX, "com.acme::1::Stated", {"opw_exact_slope": digits(0.1), "axis": -1, "limit": 0}),
        (TENSORFLOW, "Stated", {"opw_exact_slope": digits(0.1), "limit": 0, "has_limit": 1}),
        (CAFFE, "Stated", {"opw_exact_slope": digits(0.1), "axis": -1}),
    ],
)
def test_an_omitted_attribute_has_its_frameworks_default(plugins, framework, origin, wanted):
    has(plugins(framework, origin), **wanted)


@pytest.mark.parametrize("framework", [ONNX, TENSORFLOW, CAFFE])
def test_a_default_that_is_not_known_is_asked_for(plugins, refuses, framework):
    domain = "com.acme::1::" if framework == ONNX else ""
    refuses("slope: slope = <value>", framework, f"{domain}Unstated", axis=1)
    has(plugins(framework, f"{domain}Unstated", slope=2.0, axis=1), slope=2, limit=None)
    # Their `slope` is our `axis`, and must not also arrive under its own name.
    has(plugins(framework, f"{domain}Stated", alpha=2.0, slope=3), slope=2, axis=3)


def test_caffe_shows_only_what_custom_proto_declares(projects, plugins):
    declared = (projects / "caffe/custom.proto").read_text()
    for line in ("string bottom = 3;", "string top = 4;", "CustomELUParameter elu_param"):
        assert line in declared
    assert "default = 0.5" not in declared
    assert plugins(CAFFE, "Keyed", type="Keyed")["type"] == "Keyed"
    assert plugins(CAFFE, "Keyed", type="theirs")["type"] == "theirs"


def test_a_librarys_own_onnx_node_keeps_64_bits(plugins):
    got = plugins(ONNX, "extra::1::drawn", gain=1 / 3, opw_exact_gain=digits(1 / 3))
    has(got, gain=float(np.float32(1 / 3)), opw_exact_gain=digits(1 / 3))
    has(plugins(ONNX, "extra::1::drawn", gain=2.0, opw_exact_gain=digits(1 / 3)), gain=2)


def test_a_librarys_own_tensorflow_node(plugins, refuses):
    absent = [-(2**63)]
    node = {"sizes": absent, "steps": [2], "opw_in1": 1, "opw_in2": 0}
    own = TENSORFLOW, "ExtraDrawn"
    got = plugins(*own, node, gain=-9.87654e-38, opw_exact_gain="", opw_name="n", count=[0])
    has(
        got,
        gain=None,
        opw_exact_gain=None,
        sizes=None,
        has_sizes=None,
        name="n",
        count=0,
        has_count=1,
    )
    has(got, no_need_constant_folding=1, _force_skip_prune=1)
    has(plugins(*own, node, opw_exact_sizes="8" + "0" * 15), sizes=absent, has_sizes=1)
    has(plugins(*own, node, gain=0.3, opw_exact_gain=digits(0.3)), opw_exact_gain=digits(0.3))
    refuses("would take bias for scale", *own, node, opw_in1=0, opw_in2=1)
    del node["steps"]  # as an empty list arrives
    refuses("whether steps is empty", *own, node)


def test_the_graph_engine_is_told_of_state_and_optional_inputs(projects):
    assert "ATTR(_force_skip_prune, Bool, true)" in (projects / "onnx/op_proto/drawn.h").read_text()
    assert "skip_prune" not in (projects / "onnx/op_proto/keyed.h").read_text()
    for name, stem in ("Placeholder=True", "drawn"), ("workspaceSize=1024", "keyed"):
        information = projects / f"onnx/cpukernel/op_info_cfg/aicpu_kernel/{stem}.ini"
        assert information.read_text().rstrip().endswith(name)


@pytest.mark.parametrize(
    ("framework", "origin", "attrs"),
    [
        (ONNX, "extra::1::around", {"input": range(6), "output": range(5)}),
        (CAFFE, "Around", {"bottom": range(6), "top": range(5)}),
        (TENSORFLOW, "Around", {"N": 2}),
        (TENSORFLOW, "ExtraAround", {"opw_in0": 2, "opw_in2": 2, "opw_out0": 2, "opw_out1": 2}),
    ],
)
def test_dynamic_operands_are_sized_in_their_places(plugins, framework, origin, attrs):
    got = plugins(framework, origin, attrs)
    has(
        got,
        inputs=["xs", "xs", "middle", "ws", "ws", "last"],
        outputs=["ys", "ys", "zs", "zs", "y"],
    )
    assert framework == TENSORFLOW or got["__dynamic_input_ws_cnt"] == 2


def test_lists_of_different_lengths_follow_the_nodes_counts(plugins, refuses):
    def node(*counts):
        return onnx({"name": "opw_counts", "type": 7, "ints": counts}) | {
            "input": range(4),
            "output": range(4),
        }

    got = plugins(ONNX, "extra::1::uneven", node(1, 2, 1))
    has(got, inputs=["xs", "ws", "ws", "last"], outputs=["y", "xs", "ws", "ws"])
    refuses("opw_counts", ONNX, "extra::1::uneven", node(1, 1, 1))
    refuses("opw_counts", ONNX, "extra::1::uneven", {"input": range(4), "output": range(4)})
    refuses("4 outputs do not fit", ONNX, "extra::1::uneven", node(2, 2, 0))


def test_operands_that_cannot_be_placed_are_refused(plugins, refuses):
    got = plugins(ONNX, "extra::1::many", {"input": range(3), "output": range(4)})
    has(got, inputs=["first", "xs", "xs"], outputs=["ys", "ys", "zs", "zs"])
    refuses("5 inputs do not fit", ONNX, "extra::1::around", {"input": range(5)})
    refuses("between two others", ONNX, "extra::1::between", {"output": range(3)})
    refuses("custom.proto", CAFFE, "Around")
    refuses("leave out scale", TENSORFLOW, "Gap", gain=1.0, name="n", steps=[1])
