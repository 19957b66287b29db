import numpy as np

import opwright.numpy
from hosts.common import PythonHost


class Host(PythonHost):
    module = opwright.numpy
    take = give = staticmethod(np.array)
