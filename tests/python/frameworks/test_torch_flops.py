"""FlopCounterMode counts `flops:`."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils.flop_counter import FlopCounterMode, flop_registry, register_flop_formula

import opwright.torch


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.torch.load(notation)


def counted(work, **options):
    with FlopCounterMode(display=False, **options) as counter:
        work()
    return counter.get_total_flops()


def test_a_formula_reads_sizes_attributes_and_lists(ops):
    x = torch.ones(5)
    assert counted(lambda: ops.root(x)) == 5000
    assert counted(lambda: torch.ops.notation.threads(x, cost=7)) == 35
    assert counted(lambda: ops.step([x, torch.ones(2, 3)], [x, torch.ones(2, 3)], [])) == 22
    assert counted(lambda: ops.copy(x)) == 0


def test_a_cost_callback(ops):
    assert counted(lambda: ops.cut(torch.full([5], 7.0), torch.tensor([1, 1, 3]))) == 3


def test_tensors_with_no_data(ops):
    assert counted(lambda: ops.root(torch.ones(5, device="meta"))) == 5000
    with FakeTensorMode():
        assert counted(lambda: ops.root(torch.ones(5))) == 5000


def test_a_derived_gradient_counts_three_times_its_operator(bundled):
    rms_norm = opwright.torch.load(bundled).rms_norm
    x, weight = torch.ones(3, 8, requires_grad=True), torch.ones(8)
    assert counted(lambda: rms_norm(x, weight)) == 4 * 3 * 8
    assert counted(lambda: rms_norm(x, weight).sum().backward()) == 4 * 3 * 8 * (1 + 3)


def test_a_formula_of_the_users_takes_its_place(ops):
    root, x = torch.ops.notation.root, torch.ones(5)
    assert counted(lambda: ops.root(x), custom_mapping={root: lambda *_, **__: 6}) == 6
    register_flop_formula(root)(lambda *_, **__: 7)
    try:
        assert counted(lambda: ops.root(x)) == 7
    finally:
        del flop_registry[root]
