"""Makes a model with random weights for each published architecture but MarianMT and T5, using `transformers`.

architectures.py fixtures tests/store/data/architectures
    Tiny models for the tests, each with what `transformers` computes for one text.
architectures.py peers OUT --text train.en
    Larger ones with tokenizers learned from real text, for tools/peers/agreement.py.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from gguf_files import save_gguf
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


def multilingual_tokenizers(learn: Vocabularies) -> Iterator[tuple[str, Any]]:
    """Each is set for English to German."""
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    merging = Tokenizer(models.BPE())
    merging.pre_tokenizer = pre_tokenizers.Metaspace()
    merging.train_from_iterator(
        learn.lines, trainers.BpeTrainer(vocab_size=learn.size, special_tokens=special, show_progress=False)
    )
    merges = [tuple(pair) for pair in json.loads(merging.to_str())["model"]["merges"]]
    yield "nllb", transformers.NllbTokenizer(merging.get_vocab(), merges, src_lang="eng_Latn", tgt_lang="deu_Latn")
    scored = json.loads(learn.unigram(ROBERTA_TOKENS).backend_tokenizer.to_str())["model"]["vocab"]
    for name, kind in [("mbart", transformers.MBartTokenizer), ("mbart50", transformers.MBart50Tokenizer)]:
        vocabulary = [(piece, score) for piece, score in scored if piece != "<mask>"]
        yield name, kind(vocab=vocabulary, src_lang="en_XX", tgt_lang="de_DE")
    with tempfile.TemporaryDirectory() as folder:
        options = {
            "vocab_size": learn.size,
            "model_type": "bpe",
            "minloglevel": 2,
            "normalization_rule_name": "identity",
        }
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(learn.lines), model_prefix=f"{folder}/a", **options
        )
        spelled = [line.split("\t")[0] for line in Path(folder, "a.vocab").read_text().splitlines()]
        Path(folder, "vocab.json").write_text(
            json.dumps({piece: i for i, piece in enumerate(special + spelled[:2:-1])})
        )
        yield (
            "m2m100",
            transformers.M2M100Tokenizer(f"{folder}/vocab.json", f"{folder}/a.model", src_lang="en", tgt_lang="de"),
        )


def each_model(learn: Vocabularies, width: int, positions: int) -> Iterator[tuple[str, Any, Any]]:
    """Gives a name, a model and its tokenizer."""

    def make(name: str, kind: str, tokenizer: Any, **options: Any) -> tuple[str, Any, Any]:
        model_class = getattr(transformers, kind)
        ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad")}
        model = model_class(
            model_class.config_class(vocab_size=len(tokenizer) + (108 if name == "m2m100" else 0), **ids, **options)
        )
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

    pieces, window = learn.byte_fallback(), {"sliding_window": positions // 16}
    mixed = {"layer_types": ["full_attention", "sliding_attention"], "use_sliding_window": True, **window}
    gemma: dict[str, Any] = llama | window | {"head_dim": width}
    caps = {"attn_logit_softcapping": 1.5, "final_logit_softcapping": 2.0, "query_pre_attn_scalar": width}
    bases = {"full_attention": rope("linear")["rope_parameters"], "sliding_attention": {"rope_theta": 10_000.0}}
    bases["sliding_attention"]["rope_type"] = "default"
    factors = [1 + i / 2 for i in range(3 * width // 8)]
    longrope = {"rope_type": "longrope", "short_factor": factors, "long_factor": [9.0] * len(factors)}
    phi = {"rope_parameters": longrope | {"partial_rotary_factor": 0.75}, "original_max_position_embeddings": positions}
    phi |= {"max_position_embeddings": 4 * positions, "num_attention_heads": 2, "num_key_value_heads": 1}
    yield make("gpt-neox", "GPTNeoXForCausalLM", learn.byte_level(), **bert | {"hidden_size": 4 * width})
    yield make("gemma2", "Gemma2ForCausalLM", pieces, **gemma, **caps)
    gemma |= {"num_hidden_layers": 6, "query_pre_attn_scalar": width, "rope_parameters": bases}
    yield make("gemma3", "Gemma3ForCausalLM", pieces, **gemma)
    yield make("olmo2", "Olmo2ForCausalLM", qwen, **llama | {"num_key_value_heads": 4})
    yield make("smollm3", "SmolLM3ForCausalLM", llama3_tokenizer, **llama | {"num_hidden_layers": 4})
    yield make("phi3", "Phi3ForCausalLM", pieces, **llama | phi)
    yield make("qwen2-mixed", "Qwen2ForCausalLM", qwen, **llama, **mixed)
    modern = bert | {"local_attention": 4, "cls_token_id": 0, "sep_token_id": 2}
    yield make("modernbert-masked", "ModernBertForMaskedLM", roberta, **modern)
    yield make(
        "modernbert-text", "ModernBertForSequenceClassification", roberta, **modern, **labels, classifier_pooling="mean"
    )
    yield make("modernbert-tokens", "ModernBertForTokenClassification", roberta, **modern, **labels)
    yield make("distilbert-answers", "DistilBertForQuestionAnswering", word_piece, **distilbert)
    for name, tokenizer in multilingual_tokenizers(learn):
        kind = "MBartForConditionalGeneration" if name.startswith("mbart") else "M2M100ForConditionalGeneration"
        yield make(name, kind, tokenizer, **bart, scale_embedding=True, decoder_start_token_id=2)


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
        if "start_logits" in out:
            expected["logits"] = torch.stack([out.start_logits[0], out.end_logits[0]], -1)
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
