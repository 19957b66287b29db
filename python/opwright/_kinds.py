"""Values of any kind as tensors and a text of letters, as src/runtime/call/kinds.h defines them."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright._errors import Refused

ALPHABET = "ntifbsIF[]"
MAX_DEPTH = 8
DTYPES = {"i": "int64", "f": "float64", "b": "bool", "s": "uint8", "I": "int64", "F": "float64"}


def plain_letter(value: Any) -> str:
    """A host has already named its own kinds, so whatever else is not Python's is a tensor."""
    if value is None:
        return "n"
    for letter, kind in (("b", bool), ("i", int), ("f", float), ("s", str), ("[", (list, tuple))):
        if isinstance(value, kind):
            return letter
    return "t"


def to_tensors(
    values: Sequence[Any],
    letter_of: Callable[[Any], str],
    make: Callable[[str, Any], Any],
    depth: int = 0,
) -> tuple[list[Any], str]:
    """`make` gives the tensor for a value of that letter. Text comes to it as a list of bytes."""
    if depth > MAX_DEPTH:
        raise Refused(f"an argument has lists more than {MAX_DEPTH} deep")
    tensors: list[Any] = []
    kinds = ""
    for value in values:
        letter = letter_of(value)
        for numbers in "if":
            if letter == "[" and all(letter_of(item) == numbers for item in value):
                letter = numbers.upper()
        if letter == "[":
            inner, inner_kinds = to_tensors(value, letter_of, make, depth + 1)
            tensors += inner
            letter = f"[{inner_kinds}]"
        elif letter != "n":
            tensors.append(make(letter, list(value.encode()) if letter == "s" else value))
        kinds += letter
    return tensors, kinds


def plain_value(letter: str, tensor: Any) -> Any:
    if letter == "t":
        return tensor
    return bytes(tensor.tolist()).decode(errors="replace") if letter == "s" else tensor.tolist()


def from_tensors(kinds: str, tensors: Sequence[Any], read: Callable[[str, Any], Any]) -> list[Any]:
    open_lists: list[list[Any]] = [[]]
    used = 0
    for letter in kinds:
        if letter == "[":
            open_lists.append([])
        elif letter == "]":
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        elif letter == "n":
            open_lists[-1].append(None)
        else:
            open_lists[-1].append(read(letter, tensors[used]))
            used += 1
    return open_lists[0]
