import numpy as np
import torch

import opwright.torch
from hosts.common import ADDED, PythonHost

torch.set_num_threads(2)


class Host(PythonHost):
    module = opwright.torch

    @staticmethod
    def take(array):
        if array.dtype.name in ADDED:
            bits = torch.from_numpy(np.array(array).view(f"i{array.itemsize}"))
            return bits.view(getattr(torch, array.dtype.name))
        return torch.from_numpy(np.array(array))

    @staticmethod
    def give(tensor):
        if (dtype := ADDED.get(str(tensor.dtype).removeprefix("torch."))) is not None:
            return tensor.view(getattr(torch, f"int{8 * dtype.itemsize}")).numpy().view(dtype)
        return tensor.numpy()
