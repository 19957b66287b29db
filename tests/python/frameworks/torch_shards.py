"""One rank. It is given tests/projects/batched's library, a file to meet in, how many ranks there
are, and its own number."""

import os
import sys

import pytest
import torch
import torch.distributed as dist
from torch.testing import assert_close

import opwright.torch

ops = opwright.torch.load(sys.argv[1])
assert "torch.distributed.tensor" not in sys.modules

from torch.distributed.device_mesh import DeviceMesh, init_device_mesh  # noqa: E402
from torch.distributed.tensor import (  # noqa: E402
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_tensor,
)
from torch.distributed.tensor.debug import CommDebugMode  # noqa: E402
from torch.distributed.tensor.experimental import register_sharding  # noqa: E402

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
count, rank = int(sys.argv[3]), int(sys.argv[4])
dist.init_process_group("gloo", init_method=f"file://{sys.argv[2]}", world_size=count, rank=rank)
LINE, GRID = init_device_mesh("cpu", (count,)), init_device_mesh("cpu", (2, count // 2))


def reals(*shape):
    return torch.randint(-9, 9, shape, generator=torch.Generator().manual_seed(sum(shape))).float()


def placed(tensor, *axes):
    placements = [Replicate() if axis is None else Shard(axis) for axis in axes]
    return distribute_tensor(tensor.clone(), LINE if len(axes) == 1 else GRID, placements)


def check(function, *given, moves=False):
    """Each is a tensor and its sharded axes. The results and the inputs must end as unsharded."""
    tensors, sharded = [tensor.clone() for tensor, *_ in given], [placed(*each) for each in given]
    wanted = function(*tensors)
    with CommDebugMode() as mode:
        results = function(*sharded)
    assert moves or not mode.get_total_counts(), mode.get_comm_counts()
    lists = (list(r) if isinstance(r, list | tuple) else [r] for r in (results, wanted))
    for result, expected in zip(next(lists) + sharded, next(lists) + tensors, strict=True):
        assert_close(None if result is None else result.full_tensor(), expected)
    return results


def gradients(x, weight, bias):
    leaves = [tensor.detach().requires_grad_() for tensor in (x, weight, bias)]
    y = ops.product(ops.scale(leaves[0], leaves[1], gain=0.5), leaves[2])
    return torch.autograd.grad(y, leaves, y.detach())


def check_a_training_step():
    def step(x, weight):
        optimizer = torch.optim.SGD([weight.requires_grad_()], lr=1 / 64)
        (ops.scale(x, weight) ** 2).sum().backward()
        optimizer.step()
        return weight.detach()

    given = placed(reals(8, 3), 0), placed(reals(3), None)
    with CommDebugMode() as mode:
        weight = step(*given)
    assert not any("gather" in str(op) for op in mode.get_comm_counts())
    assert_close(weight.full_tensor(), step(reals(8, 3), reals(3)))


def check_each_axis():
    for shape, axis in ((4, 2, 3), 0), ((4, 5, 3), 1), ((1, 2, 3), 0):  # even, uneven, and empty
        found = check(gradients, (reals(*shape), axis), (reals(3), None), (reals(3), None))
        assert [g.placements for g in found[:2]] == [(Shard(axis),), (Partial(),)]
    check(ops.product, (reals(3, 1), 0), (reals(1, 4), None))
    check(ops.scale, (reals(4, 3), None), (reals(3), None), (reals(4), 0))
    check(lambda *xs: ops.doubled(list(xs)), (reals(3, 2), 0), (reals(3, 1), None))
    check(ops.heads, (reals(3, 2, 5), 2), (reals(5), 0))
    _, total = check(
        lambda x, g: ops.heads(x, g, True), (reals(3, 2, 5), 0, 2), (reals(5), None, 0)
    )
    assert total.placements == (Partial(), Shard(0))
    check(gradients, (reals(5, 3), 0, 0), (reals(3), None, None), (reals(3), None, None))
    last = reals(2, 3, 4).permute(2, 0, 1)
    check(lambda p: ops.product(p, p).reshape(4, 6), (last, 0))


def check_what_is_replicated():
    check(ops.scale, (reals(2, 4), 1), (reals(4), 0), moves=True)
    check(ops.few, (reals(4), 0), moves=True)
    flipped = check(
        lambda x: torch.func.grad(lambda x: (ops.flip(x) * x).sum())(x), (reals(5), 0), moves=True
    )
    assert flipped.shape == (5,)
    check(ops.equal_pairs, (torch.tensor([1, 2, 2, 3], dtype=torch.int32), 0), moves=True)
    partial = DTensor.from_local(torch.ones(2, 3), LINE, [Partial()])
    assert ops.product(partial, partial).full_tensor().tolist() == [[count**2] * 3] * 2


def check_writes():
    check(ops.bump, (reals(3, 2), 0), (reals(3), None))
    check(ops.bump, (reals(3, 2), 1), (reals(3), 0), moves=True)
    check(ops.bump, (reals(3, 2), None), (reals(3), 0), moves=True)
    check(ops.put, (reals(5), 0), (torch.tensor([4, 0], dtype=torch.int32), 0), moves=True)
    x = placed(reals(4, 2), 0)
    saved = (x * placed(reals(4, 2), 0).requires_grad_()).sum()
    ops.bump(x, placed(reals(4), 0))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.backward()
    with pytest.raises(opwright.Refused, match="cannot be Partial"):
        ops.bump(DTensor.from_local(reals(4, 2), LINE, [Partial()]), placed(reals(4), None))


def check_that_ranks_agree_on_a_stateful_result():
    ops.runs()
    for _ in range(1 + rank):
        ops.flip(reals(2))
    assert ops.runs(placed(reals(), None)).to_local() == 1


def check_errors():
    with pytest.raises(opwright.Refused, match="make weight a DTensor too"):
        ops.scale(placed(reals(4, 3), 0), reals(3))
    with pytest.raises(RuntimeError, match="few has no gradient"):
        ops.few(placed(reals(4), None).requires_grad_()).sum().backward()


def check_a_mesh_without_this_rank():
    first = DeviceMesh("cpu", [0])
    x, weight = (distribute_tensor(t, first, [Replicate()]) for t in (reals(4, 3), reals(3)))
    y = ops.scale(x, weight)
    assert (y.shape, y.to_local().numel()) == ((4, 3), 0 if rank else 12)


def check_with_other_transforms():
    def step(x, weight, step):
        ops.bump(x, step)
        return ops.scale(x, weight)

    given = (reals(4, 3), 0), (reals(3), None), (reals(4), 0)
    compiled = torch.compile(step, backend="aot_eager", fullgraph=True)
    sharded, tensors = [placed(*each) for each in given], [tensor for tensor, _ in given]
    assert_close(compiled(*sharded).full_tensor(), step(*tensors))
    assert_close(sharded[0].full_tensor(), tensors[0])
    weight = sharded[1].requires_grad_()
    torch.compile(ops.scale, backend="aot_eager", fullgraph=True)(
        sharded[0], weight
    ).sum().backward()
    assert_close(weight.grad.full_tensor(), tensors[0].sum(0))
    check(torch.vmap(ops.scale, (0, None)), (reals(4, 2, 3), 0), (reals(3), None))


def check_that_a_users_rule_wins():
    register_sharding(torch.ops.batched.few.default)(lambda x: [([Shard(0)], [Shard(0)])])
    assert check(ops.few, (reals(4), 0)).placements == (Shard(0),)


for name, function in list(globals().items()):
    if name.startswith("check_"):
        function()
dist.destroy_process_group()
