"""Loads libraries that `opwright build` made. Each host has a module: `opwright.torch`, ..."""

from opwright._errors import Error, Refused
from opwright._graph import Graph

__all__ = ["Error", "Graph", "Refused"]
