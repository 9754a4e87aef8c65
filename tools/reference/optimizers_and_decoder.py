"""Writes what PyTorch and transformers compute for the tests of the optimizers and of the decoder.

    optimizers_and_decoder.py tests

Needs torch, transformers and safetensors. All values are synthetic.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import MistralConfig, MistralForCausalLM

Groups = list[dict[str, object]]


def optimizers() -> dict[str, torch.Tensor]:
    """Six steps on a least-squares fit, with the gradient clipped to 2. The bias has no decay and twice the rate."""
    tensors = {"x": torch.randn(5, 3), "y": torch.randn(5, 4), "weight": torch.randn(4, 3), "bias": torch.randn(4)}
    makers: dict[str, Callable[[Groups], torch.optim.Optimizer]] = {
        "adamw": lambda groups: torch.optim.AdamW(groups, lr=0.05, betas=(0.8, 0.9), weight_decay=0.3),
        "sgd": lambda groups: torch.optim.SGD(groups, lr=0.05, weight_decay=0.3),
        "momentum": lambda groups: torch.optim.SGD(groups, lr=0.05, momentum=0.7, weight_decay=0.3),
        "nesterov": lambda groups: torch.optim.SGD(groups, lr=0.05, momentum=0.7, nesterov=True, weight_decay=0.3),
    }
    for name, make in makers.items():
        weight, bias = (tensors[key].clone().requires_grad_() for key in ("weight", "bias"))
        optimizer = make([{"params": [weight]}, {"params": [bias], "weight_decay": 0, "lr": 0.1}])
        for _ in range(6):
            optimizer.zero_grad()
            (tensors["x"] @ weight.T + bias - tensors["y"]).square().mean().backward()
            torch.nn.utils.clip_grad_norm_([weight, bias], 2)
            optimizer.step()
        tensors |= {f"{name}.weight": weight.detach(), f"{name}.bias": bias.detach()}
    return tensors


def muon() -> dict[str, torch.Tensor]:
    """Three steps with given gradients, on a tall matrix and a wide one."""
    tensors: dict[str, torch.Tensor] = {}
    for name, shape in {"tall": (12, 5), "wide": (5, 12)}.items():
        weight, gradients = torch.ones(shape, requires_grad=True), torch.randn(3, *shape)
        optimizer = torch.optim.Muon([weight], lr=0.5, momentum=0.8, weight_decay=0.2)
        for gradient in gradients:
            weight.grad = gradient.clone()
            optimizer.step()
        tensors |= {f"{name}.gradients": gradients, name: weight.detach()}
    return tensors


def decoder() -> dict[str, torch.Tensor]:
    """A Mistral with grouped keys, rotary positions and a sliding window, under heed's names."""
    sizes = {"vocab_size": 19, "hidden_size": 12, "intermediate_size": 20, "num_hidden_layers": 2, "head_dim": 6}
    config = MistralConfig(**sizes, num_attention_heads=4, num_key_value_heads=2, sliding_window=4, rms_norm_eps=1e-5)
    config._attn_implementation = "eager"
    model = MistralForCausalLM(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(1 if parameter.dim() == 1 else 0, 0.4)

    def named(of: Callable[[torch.Tensor], torch.Tensor]) -> dict[str, torch.Tensor]:
        theirs = {name.removesuffix(".weight"): of(parameter) for name, parameter in model.named_parameters()}
        ours = {"embedding": "model.embed_tokens", "decoder.norm": "model.norm", "output": "lm_head"}
        tensors = {name: theirs[other] for name, other in ours.items()}
        for layer in range(2):
            block = {name.removeprefix(f"model.layers.{layer}."): tensor for name, tensor in theirs.items()}
            parts = [block[f"self_attn.{part}_proj"].reshape(2, -1, 12) for part in "qkv"]
            tensors[f"decoder.{layer}.self_attention.qkv"] = torch.cat(parts, 1).reshape(-1, 12)
            for name, other in {
                "self_attention_norm": "input_layernorm",
                "self_attention.out": "self_attn.o_proj",
                "feed_forward_norm": "post_attention_layernorm",
                "feed_forward.up": "mlp.gate_proj",
                "feed_forward.gate": "mlp.up_proj",
                "feed_forward.down": "mlp.down_proj",
            }.items():
                tensors[f"decoder.{layer}.{name}"] = block[other]
        return {f"{name}.weight": tensor for name, tensor in tensors.items()}

    tokens = torch.randint(19, (2, 9))
    result = model(tokens, labels=tokens)
    result.loss.backward()
    gradients = {f"grad.{name}": tensor for name, tensor in named(lambda parameter: parameter.grad).items()}
    return named(torch.Tensor.detach) | gradients | {"tokens": tokens.int(), "logits": result.logits.detach()}


if __name__ == "__main__":
    torch.manual_seed(1)
    save_file(optimizers(), Path(sys.argv[1]) / "nn/data/optimizers.safetensors")
    save_file(decoder(), Path(sys.argv[1]) / "model/data/mistral.safetensors")
    save_file(muon(), Path(sys.argv[1]) / "nn/data/muon.safetensors")
