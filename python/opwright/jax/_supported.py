"""Imported first, since the other modules use what an old JAX lacks."""

import jax

from opwright import _versions

_versions.require("JAX", jax.__version__, "0.5")
