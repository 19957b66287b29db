"""Loads libraries that `opwright build` made. Each host has a module: `opwright.torch`, ..."""

from opwright._errors import Error, Refused
from opwright._graph import Graph
from opwright._inline import check, write_project

__all__ = ["Error", "Graph", "Refused", "check", "write_project"]
