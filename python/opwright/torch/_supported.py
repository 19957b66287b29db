"""Imported first, since the other modules use what an old PyTorch lacks."""

import torch

from opwright import _versions

_versions.require("PyTorch", torch.__version__, "2.10")
