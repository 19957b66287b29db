import numpy as np
import tensorflow as tf

import opwright.tensorflow
from hosts.common import PythonHost

HAS_XLA = tuple(map(int, tf.__version__.split(".")[:2])) >= (2, 19)


class Host(PythonHost):
    module, in_place = opwright.tensorflow, False
    take = staticmethod(tf.constant)

    @staticmethod
    def give(tensor):
        return np.asarray(tensor.numpy())
