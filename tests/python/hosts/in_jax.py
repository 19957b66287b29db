import contextlib

import jax
import numpy as np

import opwright.jax
from hosts.common import PythonHost, signature


@contextlib.contextmanager
def x64(wanted=True):
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", wanted)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", before)


class Host(PythonHost):
    module, in_place = opwright.jax, False
    take = give = staticmethod(np.array)

    def run(self, name, inputs, attrs):
        """Crops what is padded to the size that follows the results."""
        with x64():
            results = [
                None if r is None else np.asarray(r) for r in super().run(name, inputs, attrs)
            ]
        if not any("<=" in output["rule"] for output in signature(self.library, name)["outputs"]):
            return results
        size = results.pop()
        assert not any(result[..., size:].any() for result in results)
        return [result[..., :size] for result in results]
