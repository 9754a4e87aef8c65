"""Writes the tests' GGUF files with llama.cpp's own Python package.

    gguf_files.py tests/store/data/gguf tests/store/data/architectures/llama-linear

`blocks.gguf` has random blocks of each quantized format, beside the floats that the package decodes them to.
`mixed.gguf` is a random Llama with the second folder's tokenizer, and `expected.safetensors` what `transformers`
computes for it.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import transformers
from pretrained_models import SOURCE, randomise
from safetensors.torch import save_file

Format = gguf.GGMLQuantizationType


def finish(writer: Any) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def save_gguf(model: Any, tokenizer: Any, file: Path, formats: dict[str, Any] | None = None) -> None:
    """A Llama by way of llama.cpp's own writer and names, with keys and tensors in sorted order.

    `formats` quantizes the matrices whose names have these parts, in the file and in the model.
    """
    config, writer = model.config, gguf.GGUFWriter(file, "llama")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    for add in (writer.add_key_length, writer.add_value_length, writer.add_rope_dimension_count):
        add(config.head_dim)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
    writer.add_rope_scaling_factor(config.rope_parameters["factor"])

    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    merged = ["".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    types = {"<unk>": gguf.TokenType.UNKNOWN, "<s>": gguf.TokenType.CONTROL, "</s>": gguf.TokenType.CONTROL}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([int(types.get(token, gguf.TokenType.NORMAL)) for token in tokens])
    writer.add_token_scores([-float(merged.index(token)) if token in merged else -1e9 for token in tokens])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(False)
    writer.add_add_space_prefix(True)
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_unk_token_id(tokenizer.unk_token_id)
    writer.kv_data[0] = dict(sorted(writer.kv_data[0].items()))

    names, tensors = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers), {}
    for name, tensor in model.state_dict().items():
        kind = next((kind for part, kind in (formats or {}).items() if part in name and tensor.dim() == 2), None)
        if kind is not None:
            blocks = gguf.quantize(tensor.numpy(), kind)
            tensor.copy_(torch.from_numpy(gguf.dequantize(blocks, kind)))
            tensor = torch.from_numpy(blocks)
        if "q_proj" in name or "k_proj" in name:
            tensor = tensor.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        tensors[str(names.get_name(name, (".weight", ".bias")))] = tensor.numpy(), kind
    for name in sorted(tensors):
        writer.add_tensor(name, tensors[name][0], raw_dtype=tensors[name][1])
    finish(writer)


def save_blocks(file: Path) -> None:
    writer, random = gguf.GGUFWriter(file, "none"), np.random.default_rng(1)
    for name in "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL".split():
        weights, size = gguf.GGML_QUANT_SIZES[Format[name]]
        while True:
            blocks = random.integers(256, size=(1, 256 // weights * size), dtype=np.uint8)
            with np.errstate(invalid="ignore"):
                floats = gguf.dequantize(blocks, Format[name])
            if np.isfinite(floats).all():
                break
        writer.add_tensor(name, blocks, raw_dtype=Format[name])
        writer.add_tensor(name + ".floats", floats)
    finish(writer)


def main() -> None:
    out, like = Path(sys.argv[1]), sys.argv[2]
    out.mkdir(exist_ok=True)
    save_blocks(out / "blocks.gguf")
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "head_dim": 8, "num_hidden_layers": 1}
    model = randomise(
        transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(like, **sizes))
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(like)
    formats = {"q_proj": Format.Q4_0, "k_proj": Format.Q5_0, "v_proj": Format.Q8_0, "o_proj": Format.F16}
    formats |= {
        "gate": Format.Q4_1,
        "up": Format.Q5_1,
        "down": Format.BF16,
        "embed": Format.Q8_0,
        "lm_head": Format.Q4_0,
    }
    save_gguf(model, tokenizer, out / "mixed.gguf", formats)
    ids = tokenizer(SOURCE[1], return_tensors="pt").input_ids
    save_file({"ids": ids[0], "log_probabilities": model(ids).logits[0].log_softmax(-1)}, out / "expected.safetensors")


if __name__ == "__main__":
    main()
