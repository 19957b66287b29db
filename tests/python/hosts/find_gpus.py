"""Prints the variables that `make gpu-test` needs here, and says which hosts have no GPU."""

import importlib.util
import os
import sys

from support import ON_GPU, stand_in_cuda

HAS_CUDA = {
    "torch": lambda torch: torch.cuda.is_available(),
    "onnxruntime": lambda ort: "CUDAExecutionProvider" in ort.get_available_providers(),
    "jax": lambda jax: jax.default_backend() == "gpu",
}


def lack(name):
    if not importlib.util.find_spec(name):
        return "python3 does not have it"
    try:
        return (
            None
            if not ON_GPU or HAS_CUDA[name](importlib.import_module(name))
            else "it sees no GPU"
        )
    except Exception as error:  # one broken framework should not stop the others' tests
        return repr(error)


def compiler_settings():
    if not ON_GPU:
        return stand_in_cuda()
    major, minor = sys.modules["torch"].cuda.get_device_capability()
    # Each further one takes as long to compile.
    return {"OPWRIGHT_CUDA_ARCHS": os.environ.get("OPWRIGHT_CUDA_ARCHS", f"{major}{minor}")}


hosts = []
for name in HAS_CUDA:
    if not (reason := lack(name)):
        hosts.append(f"{name}_gpu")
    elif name == "torch":
        sys.exit(f"gpu-test needs PyTorch with an NVIDIA GPU, but {reason}")
    else:
        print(f"{name} is not tested: {reason}", file=sys.stderr)
for variable, value in {"OPWRIGHT_HOST": " ".join(hosts), **compiler_settings()}.items():
    print(f"{variable}={value}")
