"""What one node costs in TensorFlow."""

import functools

import tensorflow as tf
from measure import ROOT, build, compile_peer, heading, per_node, race, target, times

import opwright.tensorflow


def chain(step, length):
    x = tf.ones(4)
    function = tf.function(
        lambda x: functools.reduce(lambda x, _: step(x), range(length), x), autograph=False
    )
    return functools.partial(function.get_concrete_function(x), x)


def run():
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    flags = tf.sysconfig.get_compile_flags() + tf.sysconfig.get_link_flags()
    kinds = {
        "ours": opwright.tensorflow.load(build(ROOT / "bench/project")).neg,
        "op_kernel.h": tf.load_op_library(compile_peer("tensorflow_peer", *flags)).peer_neg,
    }
    heading("One TensorFlow node on 4 floats")
    node = per_node(chain, kinds, 1001, 5, 100)
    times("in a tf.function, from a chain of 1001, less a chain of 1", node)
    ratio = node["ours"] / node["op_kernel.h"]
    target("at most 1.5 of op_kernel.h", f"{ratio:.2f}", ratio <= 1.5)
    eager = race({name: functools.partial(f, tf.ones(4)) for name, f in kinds.items()}, 500, 60)
    times("an eager call", eager)
    ratio = eager["ours"] / eager["op_kernel.h"]
    target("at most 1.2 of op_kernel.h, eagerly", f"{ratio:.2f}", ratio <= 1.2)
