"""Trains the shape of a heed model in PyTorch, on that model's pieces, and prints the speed as JSON."""

import argparse
import json
import math
import os
import random
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import torch.distributed
from measure import read_lines
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.1
PAD = -1


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, cross: bool) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width) if cross else None
        self.joint = nn.Linear(width, (2 if cross else 3) * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor | None) -> Tensor:
        parts = self.joint(memory).split(x.shape[-1], -1)
        if self.query is not None:
            parts = (self.query(x), *parts)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        heads = functional.scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=mask is None)
        return self.out(heads.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, decoder: bool) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3 if decoder else 2))
        self.attention = Attention(width, heads, cross=False)
        self.cross = Attention(width, heads, cross=True) if decoder else None
        self.feed_forward = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, width))

    def forward(self, x: Tensor, memory: Tensor | None, mask: Tensor) -> Tensor:
        normal = self.norms[0](x)
        x = x + functional.dropout(self.attention(normal, normal, mask if memory is None else None), DROPOUT)
        if self.cross is not None:
            x = x + functional.dropout(self.cross(self.norms[2](x), memory, mask), DROPOUT)
        return x + functional.dropout(self.feed_forward(self.norms[1](x)), DROPOUT)


class Transformer(nn.Module):
    def __init__(self, config: dict[str, int]) -> None:
        super().__init__()
        width = config["width"]
        shape = width, config["heads"], config["feed_forward"]
        self.embedding = nn.Embedding(config["target_vocabulary"], width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder = nn.ModuleList(Block(*shape, decoder=False) for _ in range(config["encoder_layers"]))
        self.decoder = nn.ModuleList(Block(*shape, decoder=True) for _ in range(config["decoder_layers"]))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        angles = torch.arange(1024)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
        self.waves = torch.cat([angles.sin(), angles.cos()], 1)

    def embed(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens.clamp(min=0)) * math.sqrt(self.embedding.embedding_dim)
        return functional.dropout(x + self.waves[: tokens.shape[1]], DROPOUT)

    def forward(self, source: Tensor, target: Tensor, real: Tensor) -> Tensor:
        mask = (source != PAD)[:, None, None]
        memory = self.embed(source)
        for block in self.encoder:
            memory = block(memory, None, mask)
        memory = self.encoder_norm(memory)
        x = self.embed(functional.pad(target[:, :-1], (1, 0)))
        for block in self.decoder:
            x = block(x, memory, mask)
        logits = functional.linear(self.decoder_norm(x.flatten(0, 1)[real]), self.embedding.weight)
        return functional.cross_entropy(logits, target.flatten()[real], label_smoothing=0.1)


def sorted_batches(arguments: argparse.Namespace, tokens: int) -> list[list[tuple[list[int], list[int]]]]:
    pieces = sentencepiece.SentencePieceProcessor(str(arguments.model / "bpe.spm"))
    sides = (pieces.encode(read_lines(file), add_eos=True) for file in (arguments.source, arguments.target))
    batches: list[list[tuple[list[int], list[int]]]] = []
    filled = tokens
    for pair in sorted(zip(*sides, strict=True), key=lambda pair: (len(pair[1]), len(pair[0]))):
        if filled >= tokens:
            batches.append([])
            filled = 0
        batches[-1].append(pair)
        filled += len(pair[1])
    random.Random(1).shuffle(batches)
    return batches


def train(rank: int, arguments: argparse.Namespace, meeting: str) -> None:
    ranks = arguments.threads if arguments.mode == "ddp" else 1
    torch.set_num_threads(arguments.threads // ranks)
    torch.set_flush_denormal(True)
    model: Any = Transformer(json.loads((arguments.model / "config.json").read_text())["model"])
    if arguments.mode == "ddp":
        torch.distributed.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=ranks)
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    elif arguments.mode == "compile":
        model = torch.compile(model, dynamic=True)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, betas=(0.9, 0.98), fused=True)

    prepared = []
    for batch in sorted_batches(arguments, arguments.batch_tokens)[: arguments.warm_up + arguments.steps]:
        source, target = (
            nn.utils.rnn.pad_sequence([torch.tensor(row) for row in side], batch_first=True, padding_value=PAD)
            for side in zip(*batch[rank::ranks], strict=True)
        )
        real = (target.flatten() != PAD).nonzero()[:, 0]
        prepared.append((source, target, real, sum(len(pair[1]) for pair in batch)))

    times = []
    for source, target, real, _ in prepared:
        start = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, enabled=arguments.precision == "bfloat16"):
            loss = model(source, target, real)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        times.append(time.perf_counter() - start)
    if rank == 0:
        tokens = sum(batch[3] for batch in prepared[arguments.warm_up :])
        megabytes = ranks * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        speed = tokens / sum(times[arguments.warm_up :])
        print(json.dumps({"speed": speed, "megabytes": megabytes, "version": torch.__version__}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "source", "target":
        parser.add_argument(name, type=Path)
    for name in "threads", "steps", "warm-up", "batch-tokens":
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--mode", choices=["eager", "compile", "ddp"], required=True)
    parser.add_argument("--precision", choices=["float32", "bfloat16"], required=True)
    arguments = parser.parse_args()
    if arguments.mode != "ddp":
        return train(0, arguments, "")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train, (arguments, f"{folder}/meeting"), nprocs=arguments.threads)


if __name__ == "__main__":
    main()
