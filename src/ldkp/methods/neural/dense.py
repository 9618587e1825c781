"""Dense layers, on the faster of PyTorch's two CPU libraries."""

import torch
from torch import Tensor, nn

# PyTorch's default, MKL, runs fp32 at half of oneDNN's speed on AMD's AVX-512 processors.
_ONE_DNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
)


def dense(layer: nn.Linear, inputs: Tensor, gelu: bool = False) -> Tensor:
    """`layer(inputs)`, and then the exact GELU if asked for."""
    if not (_ONE_DNN and inputs.is_cpu) or torch.is_grad_enabled():
        return nn.functional.gelu(layer(inputs)) if gelu else layer(inputs)
    dtype = computing_dtype(inputs)
    operands = (tensor.to(dtype) for tensor in (inputs, layer.weight, layer.bias))
    # The call that torch.compile makes, without its need for a C++ compiler. It has no gradient.
    return torch.ops.mkldnn._linear_pointwise(*operands, "gelu" if gelu else "none", [], "none")


def computing_dtype(tensor: Tensor) -> torch.dtype:
    """What a matrix product with this tensor would be computed in."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype
