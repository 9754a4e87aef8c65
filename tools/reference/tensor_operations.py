"""Prints what PyTorch and einops compute for tests/tensor/pytorch_test.cpp, from synthetic inputs.

python tools/reference/tensor_operations.py > tests/tensor/pytorch_values.inc
"""

import math

import torch
from einops.layers.torch import EinMix
from torch.nn import functional


def sample(*sizes: int) -> torch.Tensor:
    """As in the test: whole numbers in no order, with ties."""
    return (torch.arange(math.prod(sizes)) * 7 % 11 - 5).reshape(sizes).double()


x = sample(2, 5, 3)
positions = torch.tensor([[4, 0, 4], [1, 1, 3]])
index = positions[:, :, None].expand(2, 3, 3)
mix = EinMix("b (s p) m -> b s (h d)", "d p m h", "h", p=2, m=3, h=2, d=2).double()
mix.weight.data, mix.bias.data = sample(2, 2, 3, 2), sample(2).reshape(mix.bias.shape)

VALUES = {
    "sort": x.sort(dim=1).values,
    "argsort": x.argsort(dim=1, stable=True),
    "argsort descending": x.flatten().argsort(descending=True, stable=True),
    "top_k": x.topk(2, 1).values,
    "top_k positions": x.topk(2, 1).indices,
    "top_k least": x.flatten().topk(4, largest=False).values,
    "cumsum": x.cumsum(1),
    "cumsum last": x.cumsum(2),
    "pad": functional.pad(x, (0, 0, 1, 2), value=9),
    "flip": x.flip(2, 0),
    "roll": x.roll(-7, 1),
    "step": x[:, 1:5:3],
    "windows": x.unfold(1, 2, 2).transpose(2, 3),
    "convolution": functional.conv2d(
        sample(2, 2, 5, 6), sample(3, 2, 3, 2), stride=(2, 1), padding=(1, 0), dilation=(1, 2)
    ),
    "scatter_add": x.scatter_add(1, index, sample(3, 2).T[:, :, None].expand(2, 3, 3)),
    "one_hot": functional.one_hot(positions, 5),
    "variance": x.var((0, 2), correction=0),
    "sample variance": x.var(),
    "log_sum_exp": (x * 300).logsumexp(1),
    "log_sum_exp of all": x.logsumexp((0, 1, 2)),
    "causal_mask": torch.ones(2, 4).tril(2),
    "outer": sample(2, 5)[:, :, None] - sample(3, 2).T[:, None, :],
    "chain": sample(2, 5) @ sample(5, 4) @ sample(4, 6) @ sample(6, 1),
    "EinMix": mix(sample(2, 4, 3)),
}
print("// Written by tools/reference/tensor_operations.py.")
for name, values in VALUES.items():
    print(f'{{"{name}", {{{", ".join(f"{value:.12g}" for value in values.flatten().tolist())}}}}},')
