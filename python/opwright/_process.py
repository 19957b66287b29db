"""What must happen once in a process, though each packed wheel has its own copy of this package."""

import sys
import threading
from collections.abc import Callable, Hashable
from types import ModuleType
from typing import TypeVar

Made = TypeVar("Made")

# Other versions find it by this name, so its two attributes stay as they are.
_shared = vars(sys.modules.setdefault("_opwright_process", ModuleType("_opwright_process")))
_lock = _shared.setdefault("lock", threading.RLock())
_made = _shared.setdefault("made", {})


def once(key: Hashable, make: Callable[[], Made]) -> Made:
    with _lock:
        if key not in _made:
            _made[key] = make()
        made: Made = _made[key]
        return made
