"""Loads libraries that `opwright build` made. Each host has a module: `opwright.torch`, ..."""

from opwright._errors import Error, Refused

__all__ = ["Error", "Refused"]
