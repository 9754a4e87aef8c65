"""What `heed attend`, `predict`, `heads` and `align` compute, by hooks on a `transformers` model."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor, nn

Json = dict[str, Any]
MERGES_HEADS = re.compile(r"attn\.c_proj$|o_proj$|attention\.output\.dense$|out_lin$|out_proj$|Attention\.o$")
ENDS_FEED_FORWARD = re.compile(r"mlp\.c_proj$|down_proj$|\d\.output\.dense$|lin2$|fc2$|\.wo$")
HEAD_ACTIVATION = re.compile(r"transform\.transform_act_fn$|pooler\.activation$|^activation$")


def first(output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple) else output  # type: ignore[no-any-return]


def frozen_norm(norm: nn.Module, inputs: tuple[Tensor], _: Tensor) -> Tensor:
    centred = isinstance(norm, nn.LayerNorm)
    x = inputs[0] - inputs[0].mean(-1, keepdim=True) if centred else inputs[0]
    epsilon = norm.eps if centred else norm.variance_epsilon
    y = x * (x.pow(2).mean(-1, keepdim=True) + epsilon).rsqrt().detach() * norm.weight
    return y + norm.bias if centred else y  # type: ignore[no-any-return]


class Hooked:
    def __init__(self, folder: str) -> None:
        config = transformers.AutoConfig.from_pretrained(folder)
        load = getattr(transformers, config.architectures[0]).from_pretrained
        self.model = load(folder, attn_implementation="eager", dtype=torch.float32).eval().requires_grad_(False)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.translates = config.is_encoder_decoder
        self.classifies = "Classification" in config.architectures[0]
        self.kind = "encoder" if self.classifies or "Masked" in config.architectures[0] else "decoder"
        self.heads = config.num_attention_heads
        self.attention: dict[tuple[str, int], nn.Module] = {}
        self.feed_forward: list[nn.Module] = []
        self.blocks: list[nn.Module] = []
        for name, module in self.model.named_modules():
            if not (block := re.match(r".*?\.(\d+)(?=\.)", name)):
                continue
            kind = "encoder" if self.translates and re.search(r"\bencoder\.", name) else self.kind
            if MERGES_HEADS.search(name):
                self.attention["cross" if re.search("EncDec|encoder_attn", name) else kind, int(block[1])] = module
            elif ENDS_FEED_FORWARD.search(name) and kind == self.kind:
                self.feed_forward.append(module)
                self.blocks.append(self.model.get_submodule(block[0]))

    def inputs(self, text: str, second: str | None = None) -> Json:
        """`second` is the other text of a pair, or the start of a translation."""
        if not self.translates:
            return dict(self.tokenizer(text, second, return_tensors="pt"))
        begun = self.tokenizer(text_target=second or "").input_ids[:-1]
        previous = torch.tensor([[self.model.config.decoder_start_token_id, *begun]])
        return {**self.tokenizer(text, return_tensors="pt"), "decoder_input_ids": previous}

    def logits(self, inputs: Json) -> Tensor:
        """Of the next token, the first mask or the class."""
        logits: Tensor = self.model(**inputs).logits[0]
        if self.classifies:
            return logits
        if self.kind == "decoder":
            return logits[-1]
        return logits[inputs["input_ids"][0].tolist().index(self.tokenizer.mask_token_id)]

    def difference(self, inputs: Json, answer: int, versus: int) -> Tensor:
        logits = self.logits(inputs)
        return logits[answer] - logits[versus]

    @contextmanager
    def replaced(self, kind: str, layer: int, head: int, by: Tensor | None = None) -> Iterator[None]:
        def replace(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            x = inputs[0].clone().unflatten(-1, (self.heads, -1))
            x[..., head, :] = 0 if by is None else by.view_as(x)[..., head, :]
            return x.flatten(-2)

        with self.attention[kind, layer].register_forward_pre_hook(replace):
            yield

    def attend(self, inputs: Json) -> Json:
        weights = torch.cat(self.model(**inputs, output_attentions=True).attentions)
        return {"ids": inputs["input_ids"][0].tolist(), self.kind: weights.tolist()}

    def top(self, inputs: Json) -> list[Json]:
        scores, ids = self.logits(inputs).log_softmax(-1).topk(2)
        return [{"id": i, "log_probability": score} for i, score in zip(ids.tolist(), scores.tolist(), strict=True)]

    def lens(self, inputs: Json) -> list[Json]:
        outputs: list[Any] = []
        with ExitStack() as hooks:
            for block in self.blocks:
                hooks.enter_context(block.register_forward_hook(lambda _, __, output: outputs.append(output)))
            self.logits(inputs)
        layers = []
        for layer, output in enumerate(outputs):
            with self.blocks[-1].register_forward_hook(lambda *_, output=output: output):
                layers.append({"layer": layer, "top": self.top(inputs)})
        return layers

    def explain(self, inputs: Json, against: Json, answer: int, versus: int) -> Json:
        """With every layer's output cut from its input and the norms frozen, gradient x output is the direct share."""
        leaves: dict[nn.Module, Tensor] = {}
        other: dict[nn.Module, Tensor] = {}
        with ExitStack() as hooks:
            for module in self.attention.values():
                hooks.enter_context(module.register_forward_pre_hook(lambda m, x: other.update({m: x[0]})))
            self.logits(against)

        def leaf(module: nn.Module, x: Tensor) -> Tensor:
            return leaves.setdefault(module, x.detach().requires_grad_())

        with ExitStack() as hooks:
            for name, module in self.model.named_modules():
                if module in self.attention.values():
                    hooks.enter_context(module.register_forward_pre_hook(lambda m, x: leaf(m, x[0])))
                elif module in self.feed_forward:
                    hooks.enter_context(module.register_forward_hook(lambda m, _, y: leaf(m, y)))
                elif type(module).__name__.endswith("Norm"):
                    hooks.enter_context(module.register_forward_hook(frozen_norm))
                elif HEAD_ACTIVATION.search(name):
                    hooks.enter_context(module.register_forward_hook(lambda _, x, y: x[0] * (y / x[0]).detach()))
            clean = self.difference(inputs, answer, versus)
            clean.backward()  # type: ignore[no-untyped-call]

        def shares(module: nn.Module, parts: int) -> list[float]:
            x = leaves[module]
            return (x * (0 if x.grad is None else x.grad)).unflatten(-1, (parts, -1)).sum((0, 1, 3)).tolist()

        heads = []
        for kind, layer in sorted(self.attention, key=lambda key: ["encoder", "decoder", "cross"].index(key[0])):
            module = self.attention[kind, layer]
            for head, direct in enumerate(shares(module, self.heads)):
                with self.replaced(kind, layer, head, other[module]):
                    patched = (self.difference(inputs, answer, versus) - clean).item()
                heads.append({"kind": kind, "layer": layer, "head": head, "direct": direct, "patched": patched})
        feed_forward = [{"direct": shares(module, 1)[0]} for module in self.feed_forward]
        return {"logit_difference": clean.item(), "heads": heads, "feed_forward": feed_forward}

    def gradient(self, inputs: Json, output: Callable[[Json], Tensor]) -> list[float]:
        embedded = self.model.get_input_embeddings()(inputs["input_ids"]).requires_grad_()
        table = self.model.get_encoder().embed_tokens if self.translates else self.model.get_input_embeddings()
        calls = iter([embedded])  # a decoder may share the table, and comes second
        with table.register_forward_hook(lambda *_: next(calls, None)):
            output(inputs).backward()  # type: ignore[no-untyped-call]
        return (embedded * embedded.grad).sum(-1)[0].tolist()  # type: ignore[no-any-return]

    def profiles(self, line: str) -> Json:
        inputs = self.inputs(line)
        ids = inputs["input_ids"]
        result = self.model(**inputs, labels=ids, output_attentions=True)
        heads = []
        for layer, weights in enumerate(result.attentions):
            for head, rows in enumerate(weights[0]):
                with self.replaced("decoder", layer, head):
                    rise = (self.model(**inputs, labels=ids).loss - result.loss).item()
                previous, start = rows.diagonal(-1).mean().item(), rows[1:, 0].mean().item()
                heads.append({"previous": previous, "start": start, "loss_rise": rise})
        return {"loss": result.loss.item(), "heads": heads}
