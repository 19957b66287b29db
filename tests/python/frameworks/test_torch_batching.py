"""vmap and DTensor in PyTorch."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_array_equal
from torch.testing import assert_close
from vmap_cases import CASES, item_by_item

import opwright.numpy
import opwright.torch


@pytest.fixture(scope="module")
def ops(batched):
    return opwright.torch.load(batched)


@pytest.fixture(scope="module")
def plain(batched):
    return opwright.numpy.load(batched)


def check(case, function, plain):
    """Gives how many times a kernel ran."""
    wanted = case.mapped(item_by_item, plain)(*case.arrays())
    plain.runs()
    results = function(*map(torch.from_numpy, case.arrays()))
    for result, expected in zip(results, wanted, strict=True):
        assert_array_equal(result.numpy(), expected, strict=True)
    return plain.runs()


@pytest.mark.parametrize("name", CASES)
def test_vmap_joins_what_it_may(ops, plain, name):
    assert check(CASES[name], CASES[name].mapped(torch.vmap, ops), plain) == CASES[name].calls


def test_a_shared_operand_is_not_copied(ops):
    x, bias = torch.ones(4, 5000, 2), torch.ones(5000)
    with torch.profiler.profile(record_shapes=True) as profile:
        torch.vmap(ops.scale, (0, None, None))(x, torch.ones(2), bias)
    names = [event.name for event in profile.events()]
    assert "aten::expand" in names
    assert not {"aten::copy_", "aten::stack"} & set(names)


def test_gradients_of_each_item_and_of_all(ops, plain):
    x, weight = torch.arange(24.0).reshape(4, 2, 3), torch.ones(3, requires_grad=True)
    gradient = torch.func.grad(lambda w, x: ops.scale(x, w).sum())
    assert_close(torch.vmap(gradient, (None, 0))(weight, x), x.sum(1))
    bias = torch.ones(2, requires_grad=True)
    plain.runs()
    torch.vmap(ops.scale, (0, None, None))(x, weight, bias).sum().backward()
    assert plain.runs() == 2
    assert_close((weight.grad, bias.grad), (x.sum((0, 1)), torch.full((2,), 12.0)))


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_a_write_reaches_every_item(ops, plain, dim):
    x, steps = torch.zeros(4, 2, 3).movedim(0, dim).contiguous(), torch.arange(8.0).reshape(4, 2)
    plain.runs()
    torch.vmap(lambda x, step: (ops.bump(x, step), step)[1], (dim, 0))(x, steps)
    assert plain.runs() == 1
    assert_close(x.movedim(dim, 0), steps[..., None].expand(4, 2, 3))


def test_a_write_that_items_share_is_refused(ops):
    def bump(x, step):
        ops.bump(x, step)
        return step

    with pytest.raises(RuntimeError, match="vmap must batch it"):
        torch.vmap(bump, (None, 0))(torch.zeros(2, 3), torch.ones(4, 2))
    with pytest.raises(RuntimeError, match="share memory"):
        torch.vmap(bump)(torch.zeros(2, 3).expand(4, 2, 3), torch.ones(4, 2))


def test_empty_batches(ops):
    heads = torch.vmap(lambda x: ops.heads(x, torch.ones(4), True))
    assert [t.shape for t in heads(torch.ones(0, 2, 3, 4))] == [(0, 4, 2), (0, 4)]
    assert_close(heads(torch.ones(2, 0, 3, 4))[1], torch.zeros(2, 4))


def test_a_refusal_speaks_of_one_item(ops):
    with pytest.raises(RuntimeError, match=r"f32\[2, 3\]|D = 3"):
        torch.vmap(ops.scale, (0, None))(torch.ones(5, 2, 3), torch.ones(4))


def test_compiled_with_any_number_of_items(ops, plain):
    case = CASES["a sum has the second axis"]
    compiled = torch.compile(
        case.mapped(torch.vmap, ops), backend="aot_eager", fullgraph=True, dynamic=True
    )
    assert check(case, compiled, plain) == 1
    with torch.compiler.set_stance("fail_on_recompile"):
        assert compiled(torch.ones(7, 6, 3, 5), torch.ones(5))[1].tolist() == [[18] * 5] * 7


def test_dtensor_on_two_processes(batched, tmp_path):
    script = Path(__file__).with_name("torch_shards.py")
    words = [sys.executable, script, batched, tmp_path / "store", "2"]
    logs = [tmp_path / f"rank{rank}" for rank in range(2)]
    ranks = [
        subprocess.Popen([*words, str(rank)], stderr=log.open("w")) for rank, log in enumerate(logs)
    ]
    try:
        statuses = [rank.wait(timeout=600) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert statuses == [0, 0], "".join(log.read_text() for log in logs)
