"""`mut` lists in TensorFlow."""

import tensorflow as tf

import opwright.tensorflow


def test_a_traced_step_gives_lists_with_their_shapes(notation):
    ops = opwright.tensorflow.load(notation)

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec(None)])
    def step(w, b):
        count, params, peaks = ops.step([w, b], [w + 1, b + 2], [])
        assert (params[0].shape.as_list(), params[1].shape.rank, peaks) == ([None, 3], None, [])
        return count, params

    count, (w, b) = step(tf.ones((2, 3)), tf.ones(()))
    assert (int(count), w.numpy().tolist(), float(b)) == (7, [[-1] * 3] * 2, -2)
