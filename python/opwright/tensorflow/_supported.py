"""Imported first, since the other modules use what an old TensorFlow lacks."""

import tensorflow

from opwright import _versions

_versions.require("TensorFlow", tensorflow.__version__, "2.16")
