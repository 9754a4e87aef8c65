"""The PyTorch side of gpt.py: GPT-2's layout by characters, as nanoGPT has it, or with biases as gpt.cpp has it."""

import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

LAYERS, HEADS, WIDTH = 4, 4, 128


class Block(nn.Module):
    def __init__(self, bias: bool) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, bias=bias), nn.LayerNorm(WIDTH, bias=bias)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH, bias), nn.Linear(WIDTH, WIDTH, bias)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH, bias), nn.Linear(4 * WIDTH, WIDTH, bias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm1(x)).view(*x.shape[:2], 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.norm2(x))))


def train(file: Path, steps: int, threads: int, windows: int, context: int, bias: bool) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    alphabet, text = torch.tensor(list(file.read_bytes())).unique(return_inverse=True)
    tokens = nn.Parameter(torch.randn(len(alphabet), WIDTH) / WIDTH**0.5)
    positions = nn.Parameter(torch.randn(context, WIDTH) * 0.02)
    layers = nn.Sequential(*(Block(bias) for _ in range(LAYERS)), nn.LayerNorm(WIDTH, bias=bias))
    parameters = [tokens, positions, *layers.parameters()]
    groups = [
        {"params": [p for p in parameters if p.dim() == rank], "weight_decay": (rank - 1) / 10} for rank in (1, 2)
    ]
    optimizer = torch.optim.AdamW(groups, lr=2e-3, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    start = time.perf_counter()
    for step in range(1, steps + 1):
        window = torch.randint(len(text) - context, (windows, 1)) + torch.arange(context)
        logits = layers(functional.embedding(text[window], tokens) + positions) @ tokens.T
        loss = functional.cross_entropy(logits.flatten(0, 1), text[window + 1].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        schedule.step()
        print(f"step {step} loss {loss.item()} seconds {time.perf_counter() - start}")


if __name__ == "__main__":
    steps, threads, windows, context, bias = map(int, sys.argv[2:])
    train(Path(sys.argv[1]), steps, threads, windows, context, bool(bias))
