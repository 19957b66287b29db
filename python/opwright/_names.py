"""The names under which PyTorch and TensorFlow have a build: see src/hosts/module/claim.h."""

import ctypes
import itertools
import os
from pathlib import Path

from opwright import _process
from opwright._errors import Error
from opwright._library import Library

# By the path of a copy that a host was given, the file that it was made from.
originals: dict[str, Path] = _process.once("originals of copies", dict)


class _Claim(ctypes.Structure):
    _fields_ = (
        ("host", ctypes.c_char_p),
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("path", ctypes.c_char_p),
    )


def taken(library: Library, host: str) -> list[str]:
    """The best comes first. A library of format 1 has only its own."""
    native = library.native
    if not hasattr(native, "opwright_claim"):
        return [library.declared_name]
    native.opwright_claim.restype = native.opwright_rival.restype = ctypes.POINTER(_Claim)
    if rival := native.opwright_rival(host.encode()):
        _refuse_unless_rebuilt(library, host, os.fsdecode(rival.contents.path))
    claims = (native.opwright_claim(host.encode(), index) for index in itertools.count())
    return [claim.contents.name.decode() for claim in itertools.takewhile(bool, claims)]


def _refuse_unless_rebuilt(library: Library, host: str, rival: str) -> None:
    """Two projects with one name are a mistake: a saved model could not say which it means."""
    first = originals.get(rival) or Path(rival).resolve()
    if first != library.path:
        raise Error(
            f"{host} already has a library named '{library.declared_name}', from {first}, and "
            f"{library.path} is a different build of it; restart the process to use that in "
            f"{host}, or give it another library: name"
        )
