"""Calls of tests/projects/batched under vmap, for each host that has it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Case:
    function: object  # of the operators and then the arrays; it gives a tuple
    shapes: tuple
    maps: tuple  # each vmap's axes, from the outermost
    calls: int

    def arrays(self):
        random = np.random.default_rng(0)
        return [random.integers(-9, 9, shape).astype(np.float32) for shape in self.shapes]

    def mapped(self, vmap, ops):
        def function(*arrays):
            return self.function(ops, *arrays)

        for axes in reversed(self.maps):
            function = vmap(function, axes)
        return function


def item_by_item(function, axes):
    """vmap for NumPy."""

    def mapped(*arrays):
        pairs = list(zip(arrays, axes, strict=True))
        count = next(a.shape[axis] for a, axis in pairs if axis is not None)
        items = [
            function(*(a if axis is None else np.take(a, i, axis) for a, axis in pairs))
            for i in range(count)
        ]
        return tuple(np.stack(column) for column in zip(*items, strict=True))

    return mapped


def scale(ops, *arrays):
    return (ops.scale(*arrays, gain=2),)


def scale_grad(ops, *arrays):
    return ops.scale_grad(*arrays)[:2]


def heads(ops, x, gain):
    return ops.heads(x, gain)[:1]


def totals(ops, x, gain):
    return ops.heads(x, gain, True)


def product(ops, p, q):
    return (ops.product(p, q),)


def running(axis):
    return lambda ops, x, gain=None: (ops.running(x, gain, axis),)


def doubled(ops, *xs):
    return tuple(ops.doubled(list(xs)))


CASES = {
    "a run": Case(scale, [(5, 2, 3), (3,)], [(0, None)], 1),
    "a run with no axes": Case(scale, [(5, 3), (3,), (5,)], [(0, None, 0)], 1),
    "other axes": Case(scale, [(2, 3, 5), (3,), (2, 5)], [(2, None, 1)], 1),
    "a shared operand has the axis": Case(scale, [(5, 2, 3), (3,), (2,)], [(0, None, None)], 1),
    "a mapped operand lacks the axis": Case(scale, [(2, 3), (5, 3)], [(None, 0)], 5),
    "nested": Case(scale, [(4, 5, 3), (3,)], [(0, None), (0, None)], 1),
    "a loop around a join": Case(scale, [(4, 5, 3), (4, 3)], [(0, 0), (0, None)], 4),
    "a join around a loop": Case(scale, [(4, 3), (5, 3)], [(0, None), (None, 0)], 5),
    "a sum lacks the axis": Case(scale_grad, [(5, 2, 3), (3,), (5, 2, 3)], [(0, None, 0)], 5),
    "an absent sum": Case(heads, [(5, 2, 3, 4), (4,)], [(0, None)], 1),
    "the second axis": Case(heads, [(2, 5, 3, 4), (4, 5)], [(1, 1)], 1),
    "a sum has the second axis": Case(totals, [(5, 2, 3, 4), (4,)], [(0, None)], 1),
    "nested, merged": Case(totals, [(5, 2, 3, 4), (6, 4)], [(0, None), (None, 0)], 1),
    "too much to repeat": Case(totals, [(2, 600, 4), (5, 4)], [(None, 0)], 5),
    "a mapped broadcast of lower rank": Case(product, [(5, 3), (2, 1)], [(0, None)], 1),
    "a shared broadcast of lower rank": Case(product, [(5, 2, 3), ()], [(0, None)], 1),
    "an outer product": Case(product, [(4,), (5,)], [(0, None), (None, 0)], 1),
    "an anchor from the end": Case(running(-1), [(5, 3)], [(0,)], 1),
    "an anchor from the start": Case(running(1), [(5, 2, 3, 4)], [(0,)], 1),
    "an anchor leaves no batch": Case(running(0), [(5, 3, 4)], [(0,)], 5),
    "a merged broadcast": Case(running(2), [(2, 3, 4), (5, 3)], [(None, 0)], 1),
    "a merged, shared broadcast": Case(running(1), [(5, 2, 3), (1,)], [(0, None)], 1),
    "a list": Case(doubled, [(5, 2, 3), (2, 1), (2, 4, 5)], [(0, None, 2)], 1),
    "a tied axis": Case(lambda ops, x: (ops.few(x),), [(5, 3)], [(0,)], 5),
    "no promise": Case(lambda ops, x: (ops.flip(x),), [(2, 3, 5)], [(0,), (1,)], 10),
}
