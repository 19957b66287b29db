"""How pickle finds operators again.

It saves a function as its module's name and its own. So each loaded library is a module below this
one, whose name spells its host, its own name and its path.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

_latest: dict[tuple[str, str], ModuleType] = {}


def remember(operators: ModuleType, host: str, path: Path) -> str:
    """Returns the name by which it can be imported."""
    name = f"{__name__}.{host}_{operators.__name__}_{os.fsencode(path).hex()}"
    sys.modules[name] = _latest[host, operators.__name__] = operators
    return name


class _Finder:
    """A library of that name that is already loaded wins, so a model can move between machines."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(f"{__name__}.") else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        host, rest = spec.name.removeprefix(f"{__name__}.").split("_", 1)
        library, path = rest.rsplit("_", 1)
        if (host, library) not in _latest:
            loader = importlib.import_module(f"{__name__.rpartition('.')[0]}.{host}")
            loader.load(os.fsdecode(bytes.fromhex(path)))
        return _latest[host, library]

    def exec_module(self, module: ModuleType) -> None:
        """Loading has done it all."""


sys.meta_path.append(_Finder())
