"""Writes what PyTorch's own Transformer layers compute for a small model: logits, gradients and ten Adam steps.

transformer.py tests/model/data
"""

import math
import re
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

WIDTH, HEADS, HIDDEN, LAYERS, VOCABULARY = 12, 3, 20, 2, 23
LENGTHS = [(5, 3), (2, 6), (7, 4), (1, 1)]
PAD = -1


class Model(nn.Module):
    def __init__(self, pre_norm: bool) -> None:
        super().__init__()
        shape = {"d_model": WIDTH, "nhead": HEADS, "dim_feedforward": HIDDEN, "dropout": 0.0}
        shape |= {"batch_first": True, "norm_first": pre_norm}
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        norms = [nn.LayerNorm(WIDTH) if pre_norm else None for _ in range(2)]
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(**shape), LAYERS, norms[0], False)
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(**shape), LAYERS, norms[1])
        for name, parameter in self.named_parameters():
            nn.init.normal_(parameter, mean=float(bool(re.search(r"norm\d?.weight", name))), std=0.25)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        angles = torch.arange(8)[:, None] / 10_000 ** (torch.arange(0, WIDTH, 2) / WIDTH)
        waves = torch.cat([angles.sin(), angles.cos()], 1)
        x, y = (self.embedding(tokens.clamp(min=0)) * math.sqrt(WIDTH) for tokens in (source, target))
        y = nn.functional.pad(y[:, :-1], (0, 0, 1, 0))
        memory = self.encoder(x + waves[: x.shape[1]], src_key_padding_mask=source == PAD)
        future = nn.Transformer.generate_square_subsequent_mask(y.shape[1])
        states = self.decoder(y + waves[: y.shape[1]], memory, future, memory_key_padding_mask=source == PAD)
        return states @ self.embedding.weight.T


def by_head(joint: Tensor, parts: int) -> Tensor:
    """From (split heads head_dim) to (heads split head_dim)."""
    return joint.unflatten(0, (parts, HEADS, -1)).transpose(0, 1).flatten(0, 2)


def in_heeds_terms(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    result = {}
    for name, tensor in tensors.items():
        last_norm = "norm3" if name.startswith("decoder") else "norm2"
        for old, new in {
            "layers.": "",
            "self_attn": "self_attention",
            "multihead_attn": "cross_attention",
            "out_proj": "out",
            "linear1": "feed_forward.up",
            "linear2": "feed_forward.down",
            "norm1": "self_attention_norm",
            last_norm: "feed_forward_norm",
        }.items():
            name = name.replace(old, new)
        name = name.replace("norm2", "cross_attention_norm")
        if "self_attention.in_proj_" in name:
            result[name.replace("in_proj_", "qkv.")] = by_head(tensor, 3)
        elif "in_proj_" in name:
            result[name.replace("in_proj_", "q.")] = tensor[:WIDTH]
            result[name.replace("in_proj_", "kv.")] = by_head(tensor[WIDTH:], 2)
        else:
            result[name] = tensor
    return {name: tensor.detach().clone() for name, tensor in result.items()}


def expected(pre_norm: bool) -> dict[str, Tensor]:
    torch.manual_seed(1)
    model = Model(pre_norm)
    source, target = (
        nn.utils.rnn.pad_sequence([torch.randint(VOCABULARY, (length,)) for length in side], True, PAD)
        for side in zip(*LENGTHS, strict=True)
    )
    values = in_heeds_terms(dict(model.named_parameters()))
    values |= {"source": source, "target": target, "logits": model(source, target).detach()}
    groups = [
        {"params": [parameter for parameter in model.parameters() if parameter.dim() == rank], "weight_decay": decay}
        for rank, decay in [(1, 0.0), (2, 0.1)]
    ]
    optimiser = torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.98))
    losses = []
    for step in range(10):
        optimiser.zero_grad()
        logits = model(source, target).flatten(0, 1)
        loss = nn.functional.cross_entropy(logits, target.flatten(), ignore_index=PAD, label_smoothing=0.1)
        loss.backward()
        if step == 0:
            gradients = in_heeds_terms({name: parameter.grad for name, parameter in model.named_parameters()})
            values |= {f"grad.{name}": gradient for name, gradient in gradients.items()}
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        losses.append(loss.item())
    values["losses"] = torch.tensor(losses)
    return {name: tensor.float().contiguous() for name, tensor in values.items()}


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    for placement in "pre", "post":
        save_file(expected(placement == "pre"), Path(sys.argv[1], f"pytorch-{placement}-norm.safetensors"))
