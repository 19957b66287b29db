"""serve.py MODEL INPUT.npy LIBRARY...: runs a saved model with only its libraries."""

import sys
import warnings

import numpy as np

path, x, libraries = sys.argv[1], np.load(sys.argv[2]), sys.argv[3:]
if path.endswith(".onnx"):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    for library in libraries:
        options.register_custom_ops_library(library)
    results = onnxruntime.InferenceSession(path, options).run(None, {"x": x})
else:
    import torch

    warnings.simplefilter("ignore", FutureWarning)
    for library in libraries:
        torch.ops.load_library(library)
    is_script = path.endswith(".pt")
    model = torch.jit._serialization.load(path) if is_script else torch.export.load(path).module()
    results = model(torch.from_numpy(x))
np.save(f"{path}.npy", np.stack(results))
