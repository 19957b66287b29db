"""The CUDA that is generated from bench/plain, in PyTorch. Only `make gpu-test` collects this."""

import functools

import pytest
import torch
from hosts.in_torch_gpu import DEVICE
from support import ON_GPU, ROOT, build
from torch.testing import assert_close

from hosts import gpu, host

CLASSES, WIDTH, TOKENS = 50, 72, 48
SHAPES = {
    "gelu": [(3, 1031)],
    "softmax": [(37, 520)],
    "layer_norm": [(130, 264), (264,), (264,)],
    "rms_norm": [(2, 9000), (9000,)],
    "silu_and_mul": [(5, 2 * 333)],
    "cross_entropy": [(3, 3001), torch.tensor([3000, -100, 0])],
    "selective_scan": [(2, 5, 19), (2, 5, 19), (5, 4), (2, 4, 19), (2, 4, 19), (5,)],
    "paged_decode": [
        *[(2, 4, 32), (6, 4, 2, 32), (6, 4, 2, 32)],
        *[torch.tensor([[5, 0, 3], [1, 5, 4]]).int(), torch.tensor([11, 6]).int(), 0.2],
    ],
    "causal_conv": [(2, 6, 301), (6, 4), (6,)],
    "embedding_bag": [(7, 40), torch.arange(300 * 9).view(300, 9) ** 2 % 7, (300, 9)],
}


@pytest.fixture(scope="module")
def libraries():
    library = build(ROOT / "bench/plain")
    return host("torch_gpu", library).ops, host("torch", library).ops


@pytest.fixture
def ours(libraries):
    torch.manual_seed(0)
    with gpu.watched():
        yield libraries[0]


@pytest.fixture
def on_the_cpu(libraries):
    return libraries[1]


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def arguments_of(name, dtype=torch.float32):
    given = [torch.randn(x, dtype=dtype) if isinstance(x, tuple) else x for x in SHAPES[name]]
    if name == "selective_scan":  # so that the state decays
        given[1], given[2], given[5] = given[1].abs(), -given[2].abs().float(), given[5].float()
    return given


def placed(values, device):
    return [x.to(device, copy=True) if torch.is_tensor(x) else x for x in values]


def with_gradients(op, arguments, device):
    given = placed(arguments, device)
    reals = [x.requires_grad_() for x in given if torch.is_tensor(x) and x.is_floating_point()]
    y = op(*given)
    d_y = torch.arange(y.numel()).sin().view_as(y).to(y)
    return placed([y.detach(), *torch.autograd.grad(y, reals, d_y)], "cpu")


def assert_near(results, wanted, limit):
    """By the largest item, since single items of a long sum may cancel."""
    for result, expected in zip(results, wanted, strict=True):
        assert_close(result, expected, rtol=0, atol=limit * expected.abs().max().item())


@pytest.mark.parametrize(
    ("dtype", "limit"), [(torch.float32, 2e-5), (torch.bfloat16, 2e-2)], ids=str
)
@pytest.mark.parametrize("name", SHAPES)
def test_results_and_gradients_equal_the_cpus(ours, on_the_cpu, name, dtype, limit):
    arguments = arguments_of(name, dtype)
    wanted = with_gradients(getattr(on_the_cpu, name), arguments, "cpu")
    assert_near(with_gradients(getattr(ours, name), arguments, DEVICE), wanted, limit)


@pytest.mark.usefixtures("deterministic")
@pytest.mark.parametrize("name", SHAPES)
def test_deterministic_mode_gives_the_same_bits(ours, on_the_cpu, name):
    arguments = arguments_of(name)
    first, *later = (with_gradients(getattr(ours, name), arguments, DEVICE) for _ in range(4))
    assert_near(first, with_gradients(getattr(on_the_cpu, name), arguments, "cpu"), 2e-5)
    assert_close(later, [first] * len(later), rtol=0, atol=0)


def loss_of(ops, table, scale, bias, head, tokens, shares):
    x = ops.layer_norm(ops.embedding_bag(table, tokens, shares), scale, bias)
    x = ops.rms_norm(ops.silu_and_mul(ops.gelu(x)), scale[: WIDTH // 2])
    return ops.cross_entropy((x[:, None] * head).sum(-1), tokens[:, 0]).mean()


def trainer(loss, device):
    """A function that takes one step, and gives the loss before it."""
    torch.manual_seed(0)
    start = [torch.randn(CLASSES, WIDTH), torch.ones(WIDTH), torch.zeros(WIDTH)]
    start += [torch.randn(CLASSES, WIDTH // 2) / 6]
    weights = [x.requires_grad_() for x in placed(start, device)]
    data = placed([torch.randint(CLASSES, (TOKENS, 3)), torch.rand(TOKENS, 3)], device)

    def step():
        value = loss(*weights, *data)
        for weight, gradient in zip(weights, torch.autograd.grad(value, weights), strict=True):
            weight.detach().sub_(gradient, alpha=0.3)
        return value.detach()

    return step


def losses(step):
    return torch.tensor([step().item() for _ in range(6)])


@pytest.fixture
def wanted(on_the_cpu):
    found = losses(trainer(functools.partial(loss_of, on_the_cpu), "cpu"))
    assert found[-1] < 0.8 * found[0]
    return found


@pytest.mark.parametrize("compiled", [False, True])
def test_a_model_learns_as_on_the_cpu(ours, wanted, compiled):
    loss = functools.partial(loss_of, ours)
    if compiled:
        loss = torch.compile(loss, fullgraph=True, backend="inductor" if ON_GPU else "aot_eager")
    assert_near([losses(trainer(loss, DEVICE))], [wanted], 1e-3)


def losses_of_a_graph(loss):
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        trainer(loss, DEVICE)()  # loading a kernel may wait
        step = trainer(loss, DEVICE)
    with torch.cuda.graph(graph, stream=stream):
        value = step()
    return losses(lambda: graph.replay() or value)


def losses_of_captured_calls(loss):
    """The test device captures and replays each call by itself."""
    gpu.stand_in().hosts.capturing = True
    try:
        return losses(trainer(loss, DEVICE))
    finally:
        gpu.stand_in().hosts.capturing = False


@pytest.mark.parametrize("mode", ["any order", "deterministic"])
def test_a_graph_captures_a_training_step(ours, wanted, mode, request):
    if mode == "deterministic":
        request.getfixturevalue(mode)
    run = losses_of_a_graph if ON_GPU else losses_of_captured_calls
    assert_near([run(functools.partial(loss_of, ours))], [wanted], 1e-3)
