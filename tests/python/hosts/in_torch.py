import numpy as np
import torch

import opwright.torch
from hosts.common import BF16, PythonHost

torch.set_num_threads(2)


class Host(PythonHost):
    module = opwright.torch

    @staticmethod
    def take(array):
        if array.dtype == BF16:
            return torch.from_numpy(np.array(array).view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(np.array(array))

    @staticmethod
    def give(tensor):
        if tensor.dtype == torch.bfloat16:
            return tensor.view(torch.int16).numpy().view(BF16)
        return tensor.numpy()
