"""Reads what cuobjdump prints of a kernel: its use of local memory, and its innermost loops."""

import graphlib
import re
from typing import NamedTuple

from support import run


class Turn(NamedTuple):
    """One way round a loop. Accesses are to global memory, and `narrow` ones are under 128 bits."""

    loads: int = 0
    stores: int = 0
    narrow: int = 0
    calls: int = 0
    instructions: int = 0

    def after(self, text):
        access = re.search(r"\b(LD|ST)G?\.\S+", text)
        kind = access and (access[1] if ".128" in access[0] else "narrow")
        more = (kind == "LD", kind == "ST", kind == "narrow", text.startswith("CALL"), 1)
        return Turn(*map(sum, zip(self, more, strict=True)))

    def cost(self):
        """Aligned data takes the widest way, and ordinary values call no slow path."""
        return -self.loads - self.stores, self.calls, self.narrow, self.instructions


def kernels_in(path, architecture):
    """For each kernel, its instructions by their addresses."""
    listing = run("cuobjdump", "-sass", "-arch", f"sm_{architecture}", path).stdout
    return [
        {int(at, 16): text for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?) *;", part)}
        for part in listing.split("Function :")[1:]
    ]


def uses_local_memory(code):
    return any(re.search(r"\b(LDL|STL)\b", text) for text in code.values())


def successors(code, at):
    """On sm_80, a call with a predicate may be the way out of a long loop."""
    jump = re.search(r"(?:\bBRA\b|^@\S+ CALL\.REL).*0x(\w+)", code[at])
    stops = re.match(r"(BRA(\.U)? 0x|EXIT|RET|BPT)", code[at]) or at + 16 not in code
    return ([int(jump[1], 16)] if jump else []) + ([] if stops else [at + 16])


def flow_of(code):
    """Each instruction's predecessors, apart from the jumps back; and those, by where they go."""
    before, back, path = {0: []}, {}, {0: iter(successors(code, 0))}
    while path:
        at = next(reversed(path))
        to = next(path[at], None)
        if to is None:
            del path[at]
        elif to in path:
            back.setdefault(to, []).append(at)
        else:
            if to not in before:
                path[to] = iter(successors(code, to))
            before.setdefault(to, []).append(at)
    return before, back


def body_of(head, ends, before):
    body, waiting = {head}, list(ends)
    while waiting:
        if (at := waiting.pop()) not in body:
            body.add(at)
            waiting += before[at]
    return body


def wide_loops(code):
    """The cheapest turn of each innermost loop that has a 128-bit access."""
    before, back = flow_of(code)
    turns = []
    for head, ends in sorted(back.items()):
        body = body_of(head, ends, before)
        if len(body & back.keys()) > 1:
            continue
        inside = {at: before[at] if at != head else [] for at in body}
        best = {}
        for at in graphlib.TopologicalSorter(inside).static_order():
            ways = [best[earlier] for earlier in inside[at]]
            best[at] = min(ways, key=Turn.cost, default=Turn()).after(code[at])
        turns.append(min((best[at] for at in ends), key=Turn.cost))
    return [turn for turn in turns if turn.loads or turn.stores]
