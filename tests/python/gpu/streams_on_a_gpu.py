"""PyTorch's own streams and graphs. They need a real GPU, so only `make gpu-test` collects this."""

import pytest
import torch
from support import ON_GPU, ROOT, build, python
from test_cuda_calls import block, normal, plain_block
from torch.testing import assert_close

from hosts import gpu, host

PLACED = ROOT / "tests/projects/placed"
pytestmark = pytest.mark.skipif(not ON_GPU, reason="a rehearsal has none of PyTorch's CUDA")


def with_gradients(function, *inputs):
    y = function(*inputs)
    return y.detach(), *torch.autograd.grad(y.sum(), inputs)


def test_a_call_goes_on_the_current_stream_and_does_not_wait(bundled):
    ours = block(host("torch_gpu", bundled).ops)
    x, weight, late = normal(64, 512), normal(256), torch.zeros(64, 512, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        ours(late.clone(), weight)  # loading a kernel and a stream's first allocation may wait
        torch.cuda.synchronize()
        torch.cuda._sleep(10**9)
        y = ours(late.copy_(x), weight)
        assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    assert_close(y, plain_block(x, weight))


def test_a_graph_replays_a_forward_and_backward_pass(bundled):
    ours = block(host("torch_gpu", bundled).ops)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        inputs = normal(64, 512).requires_grad_(), normal(256).requires_grad_()
        with_gradients(ours, *inputs)
    with torch.cuda.graph(graph, stream=stream):
        results = with_gradients(ours, *inputs)
    for _ in range(2):
        inputs[0].detach().normal_()
        graph.replay()
        assert_close(results, with_gradients(plain_block, *inputs), rtol=1e-4, atol=1e-4)


def test_a_graph_refuses_a_chosen_size():
    ops, x = host("torch_gpu", build(PLACED)).ops, normal(8)
    ops.first(x, count=1)
    with (
        pytest.raises(RuntimeError, match="cannot capture"),
        torch.cuda.graph(torch.cuda.CUDAGraph()),
    ):
        ops.first(x, count=1)


def test_a_bad_value_ends_cuda_and_prints_its_rule():
    source = """
        import sys, torch, opwright.torch
        index = torch.tensor([0, 5], dtype=torch.int32, device="cuda")
        try:
            opwright.torch.load(sys.argv[1]).vetted(index, None, None, None, index[0]).item()
        except RuntimeError as error:
            print(error)
    """
    printed = python(source, gpu.with_cuda(build(PLACED)))
    assert "device-side assert" in printed
    assert "vetted: the values of index are not i32[K]? in 0..5; see element 1" in printed
