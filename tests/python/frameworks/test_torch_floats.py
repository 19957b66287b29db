"""A `float` attribute that changes at each step, under torch.compile."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

import opwright.torch

RATES = [0.1 * 0.9**step for step in range(6)]
DEFINITION = """
    library: scheduled
    ops:
      damp:
        inputs: {x: "f64[N]"}
        attrs: {rate: float, limit: float = 0, more: "float[] = []"}
        require: rate < 1
        outputs: {y: "f64[N + (limit > 0.08)]"}
"""
DAMP = """
    #include "damp.h"
    OPW_KERNEL(damp) {
      for (int64_t i = 0; i < a->N + (a->limit > 0.08); i++)
        a->y[i] = i < a->more_len ? a->more[i] : a->rate;
      return OPW_OK;
    }
"""


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.torch.load(notation)


@pytest.fixture(scope="module")
def damp():
    return opwright.torch.inline(DEFINITION, damp=DAMP).damp


def compiled(function, backend="aot_eager"):
    torch.compiler.reset()
    counter = CompileCounterWithBackend(backend)
    return torch.compile(function, backend=counter, fullgraph=True), counter


def follows(function, values=RATES, backend="aot_eager"):
    """The first graph has a constant, as for any float. The second must serve all the rest."""
    fast, _ = compiled(function, backend)
    for step, value in enumerate(values):
        with torch.compiler.set_stance("fail_on_recompile" if step > 1 else "default"):
            got = fast(value)
        assert_close(got, function(value), rtol=0, atol=0)


def test_a_training_step_under_inductor(ops):
    x = torch.randn(3, 4, dtype=torch.float64)

    def loss(weight, gain):
        return ops.affine(x, weight, gain=gain)

    def update(weight, gradient, rate):
        ops.axpy(weight[1:], gradient[1:], rate)

    def train(loss, update):
        weight = torch.ones(4, dtype=torch.float64, requires_grad=True)
        for step, rate in enumerate(RATES):
            with torch.compiler.set_stance("fail_on_recompile" if step > 1 else "default"):
                (gradient,) = torch.autograd.grad(loss(weight, rate), weight, x)
                with torch.no_grad():
                    update(weight, gradient, -rate)
        return weight

    torch.compiler.reset()
    fast = (torch.compile(function, fullgraph=True) for function in (loss, update))
    assert torch.equal(train(*fast), train(loss, update))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_every_bit_arrives_by_name_and_in_a_list(damp, backend):
    x = torch.zeros(4, dtype=torch.float64)
    by_name = getattr(torch.ops, damp.__opwright__.library.name).damp
    follows(lambda v: by_name(x, rate=v, more=[1 / 3, v, 2]), [*RATES, -1e300, 1e-300], backend)


@pytest.mark.skipif(torch.__version__ < "2.16", reason="2.10 fixes it for its own operators too")
def test_one_that_is_worked_out_from_a_float(damp):
    follows(lambda rate: damp(torch.zeros(1, dtype=torch.float64), -2 * rate))


def test_one_that_is_worked_out_from_an_integer(damp):
    x = torch.zeros(3, dtype=torch.float64)
    follows(lambda step: damp(x, -step, more=[1 / step, 0.1 * step]), [3, 7, 11, 2**24 + 1])


def test_a_large_integer_keeps_its_bits_beside_a_changing_float(damp):
    def step(count, rate):
        more = [count * count * rate, rate / count, rate * (1 - count / 7), rate + count]
        return damp(torch.zeros(5, dtype=torch.float64), -count * rate, more=more)

    fast, _ = compiled(step)
    for count, rate in (3, 0.5), (5, 0.3), (11, 0.7), (4097, 0.1), (2**24 + 1, 1.5), (13, 0.9):
        assert_close(fast(count, rate), step(count, rate), rtol=0, atol=0)


@pytest.mark.skipif(torch.__version__ < "2.16", reason="2.10 fixes it for its own operators too")
def test_a_small_integer_beside_a_changing_float_compiles_nothing(damp):
    x = torch.zeros(1, dtype=torch.float64)
    follows(lambda pair: damp(x, -pair[0] * pair[1]), [(3, 0.5), (5, 0.3), (11, 0.7), (99, 0.1)])


def test_a_modules_own_under_autocast(ops):
    class Scaled(torch.nn.Module):
        def forward(self, x):
            with torch.autocast("cpu"):
                return ops.affine(x, gain=self.gain)

    model, x = Scaled(), torch.ones(1, 2, dtype=torch.bfloat16)
    fast, _ = compiled(model)
    for step, model.gain in enumerate(RATES):
        with torch.compiler.set_stance("fail_on_recompile" if step > 1 else "default"):
            assert_close(fast(x), torch.full((1, 2), model.gain))


def test_one_that_is_written_through_an_offset_input(ops):
    fast, _ = compiled(lambda y, rate: ops.axpy(y[1:], torch.ones(2), rate))
    whole = torch.zeros(5)
    for step, rate in enumerate(RATES):
        with torch.compiler.set_stance("fail_on_recompile" if step > 1 else "default"):
            fast(whole[2:], rate)
    assert_close(whole, torch.tensor([0, 0, 0, 1, 1]) * sum(RATES))


def test_each_value_is_checked(damp):
    fast, _ = compiled(lambda rate: damp(torch.zeros(1, dtype=torch.float64), rate))
    assert [fast(rate).item() for rate in RATES] == RATES
    with torch.compiler.set_stance("fail_on_recompile"), pytest.raises(RuntimeError, match="< 1"):
        fast(1.5)


def test_one_that_decides_a_shape_is_a_constant(damp):
    x = torch.zeros(1, dtype=torch.float64)
    fast, _ = compiled(lambda limit: damp(x, 0.5, limit).shape[0])
    assert [fast(limit) for limit in RATES[:4]] == [2, 2, 2, 1]


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
def test_a_gradient_of_the_users_is_kept(ops):
    x = torch.ones(1, 2, requires_grad=True)
    with torch.library._scoped_library("notation", "FRAGMENT") as theirs:
        theirs.impl("affine", lambda x, _, __, gain: 7 * gain * x, "Autograd")
        fast, _ = compiled(lambda x, gain: ops.affine(x, gain=gain))
        for gain in 0.5, 0.25, 2.0:
            assert torch.autograd.grad(fast(x, gain).sum(), x)[0].tolist() == [[7 * gain] * 2]


def test_under_vmap(ops):
    x = torch.randn(2, 3, 4)
    fast, _ = compiled(lambda gain: torch.vmap(lambda row: ops.affine(row, gain=gain))(x))
    for gain in RATES[:3]:
        assert_close(fast(gain), x * gain)
