"""TensorFlow: graphs, gradients, saved models, and mistakes that must not abort."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from support import build, constant_project, python

import opwright.tensorflow


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.tensorflow.load(notation)


def reals(*shape):
    return tf.constant(np.random.default_rng(sum(shape)).random(shape) / 2)


def shapes(function, *given):
    specs = [tf.TensorSpec(shape) for shape in given]
    outputs = tf.function(function, autograph=False).get_concrete_function(*specs).outputs
    return [output.shape.as_list() if output.shape else None for output in outputs]


def test_a_type_that_only_an_empty_list_has_is_the_first(ops):
    result = ops.split_grad([], axis=0)
    assert (result.dtype, result.numpy().size) == (tf.float32, 0)


def test_shapes_in_each_form_that_tensorflow_keeps(ops):
    """It packs up to six short sizes or three long ones, and has any others on the heap."""
    edges = [(size,) for size in range(2**16 - 3, 2**16 + 1)]
    ranks = [(2, 3, 1, 2, 1, 3, 2)[:rank] for rank in range(8)]
    for shape in [*edges, *ranks, (2, 2**16, 3), (2, 1, 2**16, 3), (2, 0), (0, 2**33)]:
        for dtype in np.int8, np.float64:
            x = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
            y = ops.copy(x)
            np.testing.assert_array_equal(y.numpy(), x, strict=True)
            assert int(tf.size(y)) == x.size
            assert tf.raw_ops.AddN(inputs=[y, x]).shape == shape


def test_static_shapes(ops):
    assert shapes(lambda x: ops.pool(x, 3, pad=[2, 2]), [None, 9]) == [[None, 11]]
    assert shapes(lambda x, b: ops.affine(x, None, b), [2, None], [5]) == [[2, 5]]
    assert shapes(lambda x: ops.split(x, [1, 2], -1), [None, 3]) == [[None, 1], [None, 2]]
    assert shapes(ops.positives, [4]) == [[None], [2, None]]
    assert shapes(ops.gate, None) == [None]
    with pytest.raises(ValueError, match="no size D makes 2 \\* D equal 3"):
        shapes(ops.gate, [None, 3])


def test_the_library_needs_no_python_layer(notation):
    source = """
        import sys, tensorflow as tf
        raw = tf.load_op_library(sys.argv[1])
        print(raw.notation_pool([[1.0, 2, 3]], width=2).numpy(), end=" ")
        print(raw.notation_axpy([1.0], [2.0]).numpy())
        gate = tf.function(raw.notation_gate)
        print(gate.get_concrete_function(tf.TensorSpec([None, 6])).output_shapes)
        for mistake in (
            lambda: raw.notation_affine([1.0], [[1.0], [1.0]], []),
            lambda: raw.notation_split([1.0, 2], sizes=[1, 1], opw_out0=3),
            lambda: raw.notation_identity([1.0], opw_out0=[tf.uint8]),
            lambda: raw.notation_identity([1.0], opw_out0=[tf.float32], opw_kinds=["[["]),
            lambda: raw.notation_echo(0.0, maybe=[1, 2]),
            lambda: raw.notation_vector_bytes([2**31, 2**31]),
            lambda: raw.notation_vector_bytes([2**25, 2**25]),
            lambda: raw.notation_copy(tf.zeros([1] * 40)),
        ):
            try:
                mistake()
            except tf.errors.OpError as error:
                print("no memory" if "vector_bytes: OOM when" in error.message else "refused")
        import opwright.tensorflow
        print(opwright.tensorflow.load(sys.argv[1]).copy([4]).numpy())
    """
    refusals = "refused\n" * 6 + "no memory\n" + "refused\n"
    assert python(source, notation) == "[[3. 5.]] [3.]\n(None, 3)\n" + refusals + "[4.]\n"


@pytest.mark.parametrize("mode", [lambda f: f, tf.function], ids=["eager", "function"])
def test_gradients(ops, mode):
    for function, given in [
        (lambda x, b: ops.affine(x, None, b), [reals(2, 3), reals(3)]),
        (lambda x, s: ops.affine(x, s, gain=2), [reals(2, 3), reals(3)]),
        (lambda x: ops.moments(x, tf.zeros((), tf.float64))[1], [reals(2, 3)]),
        (lambda a, b: ops.split(ops.concat([a, b], 1), [2, 2], 1)[1], [reals(2, 1), reals(2, 3)]),
        (ops.product, [reals(2, 1), reals(3)]),
    ]:
        for ours, measured in zip(*tf.test.compute_gradient(mode(function), given), strict=True):
            assert_allclose(ours, measured, atol=1e-4)


def test_every_call_checks_its_attributes(ops):
    ops.threads(tf.ones(1), 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be int, but got float"):
        ops.threads(tf.ones(1), 2.9)


def test_a_name_and_a_default_that_the_wrappers_cannot_spell(tmp_path, caplog):
    project = constant_project(tmp_path, "(float)__builtin_strlen(a->s)", "awkward")
    attrs = ['s: str = "µs"', "op_type_name: int = 1"]
    definition = (project / "ops.yaml").read_text() + "\n      ".join(["    attrs:", *attrs])
    (project / "ops.yaml").write_text(definition)
    f = opwright.tensorflow.load(build(project)).f
    assert f(tf.ones(1)) == tf.function(f)(tf.ones(1)) == 3
    assert "AutoGraph" not in caplog.text


def test_any_and_subgraphs(ops, bundled):
    assert ops.identity(3, True, [1, 2], 0.1, "é", [None]) == (3, True, [1, 2], 0.1, "é", [None])
    body = opwright.Graph()
    body.output(body.call(ops.gate, body.input("x")))
    fused = tf.function(
        lambda x: opwright.tensorflow.load(bundled).fused_group(x, body=body), autograph=False
    )
    assert fused(tf.constant([2.0, 3])).numpy().tolist() == [6]


def test_mut_leaves_its_input(ops):
    y = tf.ones(2)
    for axpy in (ops.axpy, tf.function(ops.axpy)):
        assert (axpy(y, y, 2.0).numpy().tolist(), y.numpy().tolist()) == ([3, 3], [1, 1])


def test_a_saved_model_in_a_fresh_process(ops, notation, tmp_path):
    module = tf.Module()
    module.f = tf.function(
        lambda x: ops.positives(ops.affine(x, gain=2.0))[1], [tf.TensorSpec([None])]
    )
    tf.saved_model.save(module, tmp_path)
    source = """
        import sys, tensorflow as tf
        try:
            tf.saved_model.load(sys.argv[2])
        except Exception as error:
            print("Op type not registered 'NotationAffine'" in str(error))
        tf.load_op_library(sys.argv[1])
        print(tf.saved_model.load(sys.argv[2]).f([1.0, -2.0, 3.0]).numpy().tolist())
    """
    assert python(source, notation, tmp_path) == "True\n[[2.0, 6.0], [-2.0, -6.0]]\n"


def test_the_pool_follows_the_setting(notation):
    source = """
        import sys, numpy as np, tensorflow as tf, opwright.tensorflow
        ops = opwright.tensorflow.load(sys.argv[1])
        tf.config.threading.set_intra_op_parallelism_threads(3)
        print(len(set(ops.threads(np.zeros(64, "f4"), 10**6).numpy())))
    """
    assert python(source, notation) == "3\n"


def test_a_name_that_tensorflow_has_is_refused_and_left_working(tmp_path):
    project = constant_project(tmp_path, 1, "sparse", op="add")
    with pytest.raises(opwright.Error, match="already has an op named SparseAdd"):
        opwright.tensorflow.load(build(project))
    one = tf.sparse.from_dense([1.0])
    assert tf.sparse.add(one, one).values.numpy().tolist() == [2]
