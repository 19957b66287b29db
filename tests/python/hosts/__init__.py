"""Every host behind one call: NumPy arrays in; the outputs, then the `mut` inputs, out.

A framework is imported only when its host is used. OPWRIGHT_HOST names the one host to use, and
then the libraries are taken as they are.
"""

import importlib
import os

from hosts.common import BF16, flat

__all__ = ["BF16", "HOSTS", "among", "flat", "host"]

ALL = ["numpy", "torch", "onnxruntime", "tensorflow", "jax", "run"]
HOSTS = [name for name in ALL if os.environ.get("OPWRIGHT_HOST", name) == name]


def among(*names):
    return [name for name in names if name in HOSTS]


def host(name, library):
    return importlib.import_module(f"hosts.in_{name}").Host(library)
