"""Makes a model with random weights for each published architecture but MarianMT and T5, using `transformers`.

architectures.py fixtures tests/store/data/architectures
    Tiny models for the tests, each with what `transformers` computes for one text.
architectures.py peers OUT --text train.en
    Larger ones with tokenizers learned from real text, for tools/peers/agreement.py.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers
from pretrained_models import SOURCE, TARGET, randomise
from safetensors.torch import load_file, save_file
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
ROBERTA_TOKENS = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
GREEDY_TOKENS = 12


class Vocabularies:
    """The kinds of tokenizer that the architectures come with, learned from `lines`."""

    def __init__(self, lines: list[str], size: int, all_bytes: bool) -> None:
        self.lines, self.size, self.all_bytes = lines, size, all_bytes

    def learn(self, tokenizer: Tokenizer, trainer: Any, special: dict[str, str], template: str, **options: Any) -> Any:
        tokens = list(dict.fromkeys(special.values()))
        tokenizer.train_from_iterator(
            self.lines, trainer(vocab_size=self.size, special_tokens=tokens, show_progress=False, **options)
        )
        pair = template + " $B:1 [SEP]:1" if "[SEP]" in tokens else template + " $B"
        ids = [(token, i) for i, token in enumerate(tokens)]
        tokenizer.post_processor = processors.TemplateProcessing(template, pair, ids)
        names = ["input_ids", "attention_mask", *(["token_type_ids"] if "[SEP]" in tokens else [])]
        named = {f"{role}_token": token for role, token in special.items()}
        return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_input_names=names, **named)

    def byte_level(self, digits: str = "", special: dict[str, str] | None = None, template: str = "$A") -> Any:
        tokenizer = Tokenizer(models.BPE(ignore_merges=digits.endswith("3}")))
        steps = [pre_tokenizers.Split(Regex(WORDS.replace("DIGITS", digits)), "isolated")] if digits else []
        steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not digits))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet() if self.all_bytes else []
        special = special or {"eos": "<|endoftext|>"}
        return self.learn(tokenizer, trainers.BpeTrainer, special, template, initial_alphabet=alphabet)

    def byte_fallback(self) -> Any:
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        special = {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}
        description = json.loads(
            self.learn(tokenizer, trainers.BpeTrainer, special, "<s> $A").backend_tokenizer.to_str()
        )
        vocabulary = description["model"]["vocab"]
        for byte in range(256 if self.all_bytes else 0):
            vocabulary[f"<0x{byte:02X}>"] = len(vocabulary)
        tokenizer = Tokenizer.from_str(json.dumps(description))
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
        tokenizer.decoder = decoders.Sequence(steps)
        named = {f"{role}_token": token for role, token in special.items()}
        return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named)

    def word_piece(self) -> Any:
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
        special = {role: f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
        return self.learn(tokenizer, trainers.WordPieceTrainer, special, "[CLS] $A [SEP]")

    def unigram(self, special: dict[str, str] | None = None, template: str = "$A </s>") -> Any:
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        special = special or {"pad": "<pad>", "eos": "</s>", "unk": "<unk>"}
        return self.learn(tokenizer, trainers.UnigramTrainer, special, template, unk_token="<unk>")


def each_model(learn: Vocabularies, width: int, positions: int) -> Iterator[tuple[str, Any, Any]]:
    """Gives a name, a model and its tokenizer."""

    def make(name: str, kind: str, tokenizer: Any, **options: Any) -> tuple[str, Any, Any]:
        model_class = getattr(transformers, kind)
        ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad")}
        model = model_class(model_class.config_class(vocab_size=len(tokenizer), **ids, **options))
        if name == "mt5":
            model.lm_head.weight = torch.nn.Parameter(model.shared.weight.clone())
        if name == "bart":
            model.generation_config.update(forced_bos_token_id=0, no_repeat_ngram_size=3)
        with torch.no_grad():
            for key, tensor in model.state_dict().items():
                if key == "final_logits_bias" or (name == "bart" and "embed_positions" in key):
                    tensor.normal_(std=0.3)
        return name, randomise(model), tokenizer

    def rope(kind: str, **options: Any) -> dict[str, Any]:
        return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, "factor": 4.0, **options}}

    sizes = {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes["max_position_embeddings"] = positions
    bert = sizes | {"intermediate_size": width + 4}
    llama = bert | {"num_attention_heads": 4, "num_key_value_heads": 2, "hidden_size": 2 * width}
    shorter = {"original_max_position_embeddings": positions // 4}
    llama3 = rope("llama3", low_freq_factor=1.0, high_freq_factor=4.0, **shorter)
    llama3_tokenizer = learn.byte_level(r"\p{N}{1,3}", {"bos": "<s>", "eos": "</s>"}, "<s> $A")
    biases = {"attention_bias": True, "mlp_bias": True}
    qwen, roberta = learn.byte_level(r"\p{N}"), learn.byte_level("", ROBERTA_TOKENS, "<s> $A </s>")
    yield make("gpt2", "GPT2LMHeadModel", learn.byte_level(), **sizes)
    yield make("llama-llama3", "LlamaForCausalLM", llama3_tokenizer, **llama, **llama3, head_dim=width)
    yield make("llama-linear", "LlamaForCausalLM", learn.byte_fallback(), **llama, **rope("linear"), **biases)
    yield make("mistral", "MistralForCausalLM", learn.byte_fallback(), **llama, sliding_window=positions // 8)
    yield make("qwen2-yarn", "Qwen2ForCausalLM", qwen, **llama, **rope("yarn", **shorter))
    yield make("qwen3", "Qwen3ForCausalLM", qwen, **llama, **rope("dynamic"), head_dim=width, tie_word_embeddings=True)

    labels = {"id2label": {0: "low", 1: "middle", 2: "high"}}
    word_piece, xlm = learn.word_piece(), learn.unigram(ROBERTA_TOKENS, "<s> $A </s>")
    distilbert = sizes | {"hidden_dim": width + 4}
    yield make("bert-bare", "BertModel", word_piece, **bert)
    yield make("bert-masked", "BertForMaskedLM", word_piece, **bert)
    yield make("bert-text", "BertForSequenceClassification", word_piece, **bert, **labels)
    yield make("bert-tokens", "BertForTokenClassification", word_piece, **bert, **labels)
    yield make("distilbert-masked", "DistilBertForMaskedLM", word_piece, **distilbert)
    yield make("distilbert-text", "DistilBertForSequenceClassification", word_piece, **distilbert, **labels)
    yield make("roberta-text", "RobertaForSequenceClassification", roberta, **bert, **labels, type_vocab_size=1)
    yield make("xlm-roberta-masked", "XLMRobertaForMaskedLM", xlm, **bert, type_vocab_size=1)

    shape = {"layers": 2, "attention_heads": 2, "ffn_dim": width + 4}
    bart = {f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in shape.items()}
    bart |= {"d_model": width, "max_position_embeddings": positions}
    mt5 = {"d_model": width, "d_kv": 3, "d_ff": width + 4, "num_heads": 4, "num_layers": 2}
    yield make("bart", "BartForConditionalGeneration", roberta, **bart)
    yield make("pegasus", "PegasusForConditionalGeneration", learn.unigram(), **bart, scale_embedding=True)
    yield make("mt5", "MT5ForConditionalGeneration", learn.unigram(), **mt5)
    yield make("mpnet-masked", "MPNetForMaskedLM", roberta, **bert)


def save_expected(model: Any, tokenizer: Any, folder: Path) -> None:
    model = type(model).from_pretrained(folder, attn_implementation="eager")
    if model.config.is_encoder_decoder:
        inputs = tokenizer(SOURCE[1], text_target=TARGET[1], return_tensors="pt")
        out = model(**inputs, output_attentions=True)
        expected = {"source": inputs["input_ids"][0], "target": inputs["labels"][0]}
        expected["log_probabilities"] = out.logits[0].log_softmax(-1)
        expected["last_cross_attention"] = out.cross_attentions[-1][0]
    else:
        is_decoder = model.can_generate()
        masked = SOURCE[1].replace("read", tokenizer.mask_token) if not is_decoder else SOURCE[1]
        inputs = tokenizer(masked, None if is_decoder else "die frau", return_tensors="pt")
        out = model(**inputs, output_attentions=True, output_hidden_states=True)
        expected = {"ids": inputs["input_ids"][0], "attention": torch.cat(out.attentions)}
        expected["states"] = out.hidden_states[-1][0]
        if "logits" in out:
            expected["log_probabilities"] = out.logits[0].log_softmax(-1)
        if is_decoder:
            lengths = {"max_new_tokens": GREEDY_TOKENS, "min_new_tokens": GREEDY_TOKENS}
            expected["greedy"] = model.generate(**inputs, do_sample=False, **lengths)[0, -GREEDY_TOKENS:]
    save_file({name: tensor.contiguous() for name, tensor in expected.items()}, folder / "expected.safetensors")


def use_old_names(file: Path) -> None:
    """As in the first BERT checkpoints."""
    tensors = {
        name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): tensor.clone()
        for name, tensor in load_file(file).items()
    }
    save_file(tensors, file, {"format": "pt"})


def save_gguf(model: Any, tokenizer: Any, file: Path) -> None:
    """The model `llama-linear` by way of llama.cpp's own writer and names, with keys and tensors in sorted order."""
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
        if "q_proj" in name or "k_proj" in name:
            tensor = tensor.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        tensors[str(names.get_name(name, (".weight", ".bias")))] = tensor.numpy()
    for name in sorted(tensors):
        writer.add_tensor(name, tensors[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["fixtures", "peers"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--text", type=Path)
    arguments = parser.parse_args()
    tiny = arguments.what == "fixtures"
    if not tiny and not arguments.text:
        parser.error("peers needs --text")
    torch.manual_seed(1)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    lines = SOURCE + TARGET if tiny else arguments.text.read_text().split("\n")
    learn = Vocabularies(lines, 56 if tiny else 1000, not tiny)
    for name, model, tokenizer in each_model(learn, *((8, 64) if tiny else (64, 512))):
        folder = arguments.out / name
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if not tiny:
            continue
        save_expected(model, tokenizer, folder)
        for file in folder.glob("*.json"):
            file.write_text(json.dumps(json.loads(file.read_text()), ensure_ascii=False) + "\n")
        if name == "bert-masked":
            use_old_names(folder / "model.safetensors")
        if name == "llama-linear":
            save_gguf(model, tokenizer, folder / "expected.gguf")


if __name__ == "__main__":
    main()
