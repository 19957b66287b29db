"""Which of many tensors lie near enough in memory to be worth comparing."""

from collections.abc import Iterator, Sequence


def touching(spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, int]]:
    """The places of each two spans that have something in common, the lesser first.

    A span is its start, and what follows its end. It takes one sort, and then a step for each pair.
    """
    reaching: list[int] = []
    for i in sorted(range(len(spans)), key=spans.__getitem__):
        reaching = [j for j in reaching if spans[j][1] > spans[i][0]]
        yield from ((min(i, j), max(i, j)) for j in reaching)
        reaching.append(i)
