"""What `heed circuit` computes for GPT-2 and BERT, with separate inputs for each head's queries, keys and values."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from hooks import Hooked, Json
from interventions import PROJECTIONS, activations, projection
from torch import Tensor, nn

Reader = tuple[str, str]  # a node, and for a head its input
Edge = tuple[str, Reader]


def secant(norm: nn.Module, own: Tensor, other: Tensor, term: Tensor) -> Tensor:
    """The linear map that takes own - other to norm(own) - norm(other), applied to a part of that difference."""
    own, other, term = (x - x.mean(-1, keepdim=True) for x in (own, other, term))
    a, b = ((x.pow(2).mean(-1, keepdim=True) + norm.eps).sqrt() for x in (own, other))
    result: Tensor = (
        term / a - other * (term * (own + other)).mean(-1, keepdim=True) / (a * b * (a + b))
    ) * norm.weight
    return result


@dataclass
class Pass:
    """One pass. An edge that is not `kept` carries what it did in `corrupted`."""

    corrupted: "Pass | None" = None
    kept: set[Edge] | None = None
    outputs: dict[str, Tensor] = field(default_factory=dict)
    terms: dict[str, Tensor] = field(default_factory=dict)  # of the stream, less the corrupted pass's
    read: dict[Reader, tuple[Tensor, dict[str, Tensor]]] = field(default_factory=dict)

    def write(self, node: str, output: Tensor) -> Tensor:
        self.outputs[node] = output.detach()
        self.terms[node] = output.detach() - (self.corrupted or self).outputs[node]
        return output

    def input(self, reader: Reader, stream: Tensor) -> Tensor:
        cut = [term for node, term in self.terms.items() if self.kept is not None and (node, reader) not in self.kept]
        self.read[reader] = (stream - sum(cut), dict(self.terms))
        return self.read[reader][0]

    def normed(self, name: str, norm: nn.Module, stream: Tensor) -> Tensor:
        self.outputs[name] = stream.detach()
        other = (self.corrupted or self).outputs[name]
        self.terms = {node: secant(norm, stream.detach(), other, term) for node, term in self.terms.items()}
        return norm(stream)  # type: ignore[no-any-return]

    def run(self, peer: Hooked, embedded: Tensor) -> Tensor:
        """The stream that the output layer reads."""
        x, is_gpt = self.write("embedding", embedded), peer.kind == "decoder"
        for layer, block in enumerate(peer.blocks):
            merge, name = peer.attention[peer.kind, layer], f"{peer.kind}:{layer}"
            heads = []
            for head in range(peer.heads):
                parts = []
                for i, point in enumerate(PROJECTIONS):
                    own = self.input((f"{name}:{head}", point), x)
                    made = projection(peer, point, layer)(block.ln_1(own) if is_gpt else own)
                    parts.append((made.chunk(3, -1)[i] if is_gpt else made).chunk(peer.heads, -1)[head])
                heads.append(nn.functional.scaled_dot_product_attention(*parts, is_causal=is_gpt))
            weights = (merge.weight if is_gpt else merge.weight.T).chunk(peer.heads)
            x = x + merge.bias + sum(self.write(f"{name}:{i}", heads[i] @ weights[i]) for i in range(peer.heads))
            x = x if is_gpt else self.normed(name + " attention", block.attention.output.LayerNorm, x)
            own = self.input((f"{name}:ff", ""), x)
            x = x + self.write(
                f"{name}:ff", block.mlp(block.ln_2(own)) if is_gpt else block.output.dense(block.intermediate(own))
            )
            x = x if is_gpt else self.normed(name + " output", block.output.LayerNorm, x)
        return self.input(("logits", ""), x)


def strongest(scores: dict[Edge, float], most: int) -> list[Edge]:
    """Greedily back from the logits, less what the embedding does not reach. `scores` is in the pass's order."""
    taken: set[Edge] = set()
    best: list[Edge] = []
    while len(taken) < len(scores):
        nodes = {"logits", *(source for source, _ in taken)}
        taken.add(max((e for e in scores if e[1][0] in nodes and e not in taken), key=lambda e: abs(scores[e])))
        reached, live = {"embedding"}, []
        for edge in scores:
            if edge in taken and edge[0] in reached:
                reached.add(edge[1][0])
                live.append(edge)
        if len(live) > most:
            break
        best = live
    return sorted(best, key=lambda edge: -abs(scores[edge]))


def circuit(peer: Hooked, inputs: Json, other: Json, metric: Callable[[Json], Tensor], most: int, steps: int) -> Json:
    def measured(each: Pass, embedded: Tensor) -> Tensor:
        stream = each.run(peer, embedded)
        with peer.blocks[-1].register_forward_hook(
            lambda _, __, y: (stream[None], *y[1:]) if isinstance(y, tuple) else stream[None]
        ):
            return metric(inputs)

    start, end = (activations(peer, "residual_pre", 0, each)[:, 0] for each in (other, inputs))
    corrupted = Pass()
    clean = Pass(corrupted)
    result = {"corrupted": measured(corrupted, start).item(), "full": measured(clean, end).item()}
    scores = {(node, reader): 0.0 for reader, (_, terms) in clean.read.items() for node in terms}
    for step in range(1, steps + 1):
        each = Pass(corrupted)
        value = measured(each, start.lerp(end, step / steps).requires_grad_())
        for reader, gradient in zip(
            each.read, torch.autograd.grad(value, [x for x, _ in each.read.values()]), strict=True
        ):
            for node, term in clean.read[reader][1].items():
                scores[node, reader] += (term * gradient).sum().item() / steps
    edges = strongest(scores, most)
    listed = [{"from": node, "to": reader[0], "score": scores[node, reader]} for node, reader in edges]
    return {
        **result,
        "all_edges": len(scores),
        "circuit": measured(Pass(corrupted, set(edges)), end).item(),
        "edges": listed,
    }
