"""Trains the model of tools/examples/gpt.cpp with heed and with eager PyTorch in turn, and prints their times.

    gpt.py shakespeare.txt --prefix PREFIX

Needs torch, and a heed that is installed under the prefix. It compiles the example as a user would, and times that too.
The first 20 steps of each run are not timed.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from measure import KEEP_FREED_MEMORY, print_header, print_row, run
from torch import nn
from torch.nn import functional

LAYERS, HEADS, WIDTH, CONTEXT, WINDOWS = 4, 4, 128, 64, 12
EXAMPLE = Path(__file__).resolve().parents[1] / "examples/gpt.cpp"


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm1(x)).view(WINDOWS, CONTEXT, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.norm2(x))))


def train_with_torch(file: Path, steps: int, threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    alphabet, text = torch.tensor(list(file.read_bytes())).unique(return_inverse=True)
    tokens = nn.Parameter(torch.randn(len(alphabet), WIDTH) / WIDTH**0.5)
    positions = nn.Parameter(torch.randn(CONTEXT, WIDTH) * 0.02)
    layers = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
    parameters = [tokens, positions, *layers.parameters()]
    groups = [
        {"params": [p for p in parameters if p.dim() == rank], "weight_decay": (rank - 1) / 10} for rank in (1, 2)
    ]
    optimizer = torch.optim.AdamW(groups, lr=2e-3, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    start = time.perf_counter()
    for step in range(1, steps + 1):
        window = torch.randint(len(text) - CONTEXT, (WINDOWS, 1)) + torch.arange(CONTEXT)
        logits = layers(functional.embedding(text[window], tokens) + positions) @ tokens.T
        loss = functional.cross_entropy(logits.flatten(0, 1), text[window + 1].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        schedule.step()
        if step % 20 == 0:
            print(f"step {step} loss {loss.item()} seconds {time.perf_counter() - start}")


def measure(*command: object, environment: dict[str, str] | None = None) -> tuple[float, float, float]:
    """Milliseconds a step, the last loss, and peak megabytes."""
    result = run(*command, environment=environment)
    lines = re.findall(r"^step (\d+) loss (\S+) seconds (\S+)$", result.output, re.MULTILINE)
    first, last = ([float(number) for number in line] for line in (lines[0], lines[-1]))
    return 1000 * (last[2] - first[2]) / (last[0] - first[0]), last[1], result.megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--prefix", type=Path, default=Path("/usr/local"))
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--torch-threads", type=int, help="just run PyTorch")
    arguments = parser.parse_args()
    if arguments.torch_threads:
        train_with_torch(arguments.text, arguments.steps, arguments.torch_threads)
        return

    with tempfile.TemporaryDirectory() as folder:
        search = {"PKG_CONFIG_PATH": str(arguments.prefix / "lib/pkgconfig")}
        flags = run("pkg-config", "--cflags", "--libs", "heed", environment=search).output.split()
        program = Path(folder) / "gpt"
        print(f"Compiled in {run('g++', '-std=c++20', '-O2', EXAMPLE, *flags, '-o', program).seconds:.1f} s\n")
        print_header("Threads", "Program", "ms a step", "heed's speed over it", "Last loss", "Peak MB")
        for threads in (1, 2):
            ours, theirs = [], []
            for _ in range(arguments.rounds):
                ours.append(measure(program, arguments.text, arguments.steps, threads, Path(folder) / "model"))
                peer = (__file__, arguments.text, f"--steps={arguments.steps}", f"--torch-threads={threads}")
                theirs.append(measure(sys.executable, *peer, environment=KEEP_FREED_MEMORY))
            ratios = sorted(other[0] / own[0] for own, other in zip(ours, theirs, strict=True))
            ratio = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            for name, results, cell in (("heed", ours, ""), ("PyTorch, eager", theirs, ratio)):
                milliseconds, loss, megabytes = (statistics.median(column) for column in zip(*results, strict=True))
                print_row(threads, name, f"{milliseconds:.1f}", cell, f"{loss:.2f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
