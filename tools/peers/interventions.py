"""What `heed patch`, `explain`, `compare`, `activations` and `--ablate` compute, by hooks on a `transformers` model."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from hooks import Hooked, Json
from torch import Tensor, nn

Change = Callable[[Tensor], Tensor]
Metric = Callable[[Json], Tensor]
PROJECTIONS = {"queries": "query|q_proj|q_lin|q", "keys": "key|k_proj|k_lin|k", "values": "value|v_proj|v_lin|v"}


def projection(peer: Hooked, point: str, layer: int) -> nn.Module:
    """The first is self-attention's. GPT-2 has one for all three."""
    pattern = re.compile(rf"\.({PROJECTIONS[point]}|c_attn)$")
    found: nn.Module = next(module for name, module in peer.blocks[layer].named_modules() if pattern.search(name))
    return found


@contextmanager
def changed(peer: Hooked, point: str, layer: int, change: Change) -> Iterator[None]:
    """In the last stack. `change` gets a copy that has a position, a head and a feature as its axes."""

    def apply(x: Tensor, heads: int = 1) -> Tensor:
        return change(x[0].clone().unflatten(-1, (heads, -1))).flatten(-2)[None]

    def after(_: nn.Module, __: Any, y: Any) -> Any:
        return (apply(y[0]), *y[1:]) if isinstance(y, tuple) else apply(y)

    def projected(module: nn.Module, _: Any, y: Tensor) -> Tensor:
        parts = list(y.chunk(3 if type(module).__name__ == "Conv1D" else 1, -1))
        part = list(PROJECTIONS).index(point) % len(parts)
        shared = getattr(peer.model.config, "num_key_value_heads", peer.heads)
        parts[part] = apply(parts[part], peer.heads if point == "queries" else shared)
        return torch.cat(parts, -1)

    merge, block = peer.attention[peer.kind, layer], peer.blocks[layer]
    if point in PROJECTIONS:
        hook = projection(peer, point, layer).register_forward_hook(projected)
    elif point == "heads":
        hook = merge.register_forward_pre_hook(lambda _, x: apply(x[0], peer.heads))
    elif point == "residual_pre":
        hook = block.register_forward_pre_hook(lambda _, x: (apply(x[0]), *x[1:]))
    else:
        module = {"attention_output": merge, "feed_forward_output": peer.feed_forward[layer], "residual_post": block}
        hook = module[point].register_forward_hook(after)
    with hook:
        yield


def activations(peer: Hooked, point: str, layer: int, inputs: Json) -> Tensor:
    seen: dict[str, Tensor] = {}
    with changed(peer, point, layer, lambda x: seen.setdefault(point, x)):
        peer.logits(inputs)
    return seen[point]


def mean_activations(peer: Hooked, point: str, layer: int, texts: list[str]) -> Tensor:
    skipped = int(peer.kind == "decoder")
    return torch.stack([activations(peer, point, layer, peer.inputs(t))[skipped:].mean(0) for t in texts]).mean(0)


def setting(where: Any, values: Tensor) -> Change:
    def change(x: Tensor) -> Tensor:
        x[where] = values.expand_as(x)[where]
        return x

    return change


def patches(peer: Hooked, point: str, inputs: Json, source: Callable[[int], Tensor], metric: Metric) -> Json:
    """By head if the point has heads, and else by position. `source` gives a layer's replacement."""
    full, changes = metric(inputs), []
    for layer in range(len(peer.blocks)):
        positions, heads, _ = activations(peer, point, layer, inputs).shape
        values, row = source(layer), []
        for where in [(slice(None), head) for head in range(heads)] if heads > 1 else range(positions):
            with changed(peer, point, layer, setting(where, values)):
                row.append((metric(inputs) - full).item())
        changes.append(row)
    return {"point": point, "changes": changes}


def integrated_gradients(peer: Hooked, inputs: Json, metric: Metric, steps: int = 400) -> Json:
    """For an encoder, from its mask token, by the midpoint rule."""
    ids, table = inputs["input_ids"], peer.model.get_input_embeddings()
    is_added = torch.isin(ids, torch.tensor([peer.tokenizer.cls_token_id, peer.tokenizer.sep_token_id]))
    start, end = table(ids.where(is_added, peer.tokenizer.mask_token_id)), table(ids)
    others = {key: value for key, value in inputs.items() if key != "input_ids"}
    total = torch.zeros_like(start)
    for step in range(steps):
        x = start.lerp(end, (step + 0.5) / steps).requires_grad_()
        total += torch.autograd.grad(metric({**others, "inputs_embeds": x}), x)[0]
    scores = ((end - start) * total / steps).sum(-1)[0].tolist()
    return {"baseline": metric({**others, "inputs_embeds": start}).item(), "tokens": [{"score": s} for s in scores]}


def difference(peer: Hooked, inputs: Json, other: Json) -> Json:
    before, after = (torch.tensor(peer.attend(each)[peer.kind]) for each in (inputs, other))
    changes = ((after - before).abs().sum(-1).mean(-1) / 2).flatten().sort(descending=True)
    heads = [
        {"layer": at // peer.heads, "head": at % peer.heads, "change": change}
        for change, at in zip(changes.values.tolist(), changes.indices.tolist(), strict=True)
    ]
    return {"heads": heads, "difference": (after - before).tolist()}
