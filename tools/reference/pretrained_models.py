"""Makes MarianMT and T5 models with random weights, using `transformers`.

pretrained_models.py fixtures tests/store/data
    Tiny models and checkpoints for the tests, each with what `transformers` computes for one pair.
pretrained_models.py marian OUT --source train.en --target train.de
    MarianMT models with tokenizers learned from real text, in each form of file, for tools/peers/pretrained.py.
"""

import argparse
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file

SOURCE = ["a small dog runs over the green field", "two children read a book", "the woman drinks her coffee"]
TARGET = ["ein kleiner hund rennt über das grüne feld", "zwei kinder lesen ein buch", "die frau trinkt ihren kaffee"]


def learn_pieces(lines: list[str], size: int, **options: Any) -> bytes:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def marian_tokenizer(source: bytes, target: bytes, scratch: Path) -> Any:
    """Numbers both sides' pieces together, in an order that is neither side's, as OPUS-MT does."""
    pieces = set()
    for name, model in (("source.spm", source), ("target.spm", target)):
        (scratch / name).write_bytes(model)
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces |= {processor.id_to_piece(i) for i in range(3, processor.get_piece_size())}
    vocabulary = ["</s>", "<unk>", ">>deu<<", *sorted(pieces), "<pad>"]
    (scratch / "vocab.json").write_text(json.dumps({piece: i for i, piece in enumerate(vocabulary)}))
    return transformers.MarianTokenizer(*(str(scratch / name) for name in ("source.spm", "target.spm", "vocab.json")))


def randomise(model: Any) -> Any:
    """Gains and biases start at 1 and 0, where a swap of two would go unseen."""
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "embed_positions" in name:
                continue
            if parameter.dim() == 1:
                parameter += 0.1 * torch.randn_like(parameter)
            else:
                parameter.normal_(std=parameter.shape[-1] ** -0.5 * (0.5 if "shared" in name else 1.5))
    return model.eval()


def marian(tokenizer: Any, width: int, activation: str, zero_start: bool, **options: Any) -> Any:
    pad = tokenizer.pad_token_id
    shape = {"layers": 2, "attention_heads": 2, "ffn_dim": width + width // 2}
    config = transformers.MarianConfig(
        vocab_size=pad + 1,
        d_model=width,
        activation_function=activation,
        scale_embedding=True,
        max_position_embeddings=512,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        **{f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in shape.items()},
        **options,
    )
    model = randomise(transformers.MarianMTModel(config))
    with torch.no_grad():
        model.final_logits_bias.normal_(std=0.3)
        if zero_start:
            model.model.decoder.embed_tokens.weight[pad] = 0
    model.generation_config.update(num_beams=4, max_length=20, bad_words_ids=[[pad]])
    return model


def t5(rows: int, gated: bool) -> Any:
    config = transformers.T5Config(
        vocab_size=rows,
        d_model=8,
        d_kv=3,
        d_ff=12,
        num_heads=4,
        num_layers=2,
        num_decoder_layers=3 if gated else 2,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=10,
        feed_forward_proj="gated-gelu" if gated else "relu",
        tie_word_embeddings=not gated,
        decoder_start_token_id=0,
    )
    model = transformers.T5ForConditionalGeneration(config)
    if gated:
        model.lm_head.weight = torch.nn.Parameter(model.shared.weight.clone())
    return randomise(model)


def save(model: Any, folder: Path, form: str) -> None:
    """`form` is safetensors, shards, zip or legacy. The last two are what `transformers` wrote before version 5."""
    model.save_pretrained(folder, max_shard_size="8KB" if form == "shards" else "5GB")
    if form in ("zip", "legacy"):
        (folder / "model.safetensors").unlink()
        state = {name: value for name, value in model.state_dict().items() if "embed_positions" not in name}
        torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=form == "zip")


def save_expected(model: Any, folder: Path, source: list[int], target: list[int]) -> None:
    """Runs the model as `transformers` loads it from safetensors, since PyTorch's safe loader refuses legacy files."""
    with tempfile.TemporaryDirectory() as twin:
        model.save_pretrained(twin)
        model = type(model).from_pretrained(twin, dtype=torch.float32, attn_implementation="eager")
    with torch.no_grad():
        out = model(input_ids=torch.tensor([source]), labels=torch.tensor([target]), output_attentions=True)
    expected = {
        "source": torch.tensor(source),
        "target": torch.tensor(target),
        "log_probabilities": out.logits[0].log_softmax(-1),
        "last_cross_attention": out.cross_attentions[-1][0].contiguous(),
    }
    save_file(expected, folder / "expected.safetensors", {"texts": f"{SOURCE[1]}\t{TARGET[1]}"})


def save_checkpoints(out: Path) -> None:
    """Values that are easy to state in a test, in every layout and type."""
    grid = torch.arange(12.0).reshape(3, 4)
    views = {"grid": grid, "transposed": grid.T, "row": grid[1], "corner": grid[1:, 2:], "empty": grid[:0]}
    views |= {"scalar": torch.tensor(7), "parameter": torch.nn.Parameter(grid + 1), "half": grid.half()}
    state = torch.nn.Linear(1, 1).state_dict()  # an OrderedDict with attributes
    state.update(views)
    torch.save(state, out / "zip.bin")
    torch.save(state, out / "protocol4.bin", pickle_protocol=4)
    torch.save(state, out / "legacy.bin", _use_new_zipfile_serialization=False)

    types = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
    types |= {"I64": torch.int64, "I32": torch.int32, "I16": torch.int16, "I8": torch.int8}
    tensors = {name: (grid - 2).to(dtype) for name, dtype in types.items()}
    tensors["BOOL"] = grid > 9
    tensors["odd halves"] = torch.tensor([2**-24, -(2**-15), 2**-14, 65504, -torch.inf, torch.nan]).half()
    save_file(tensors, out / "types.safetensors", {"note": "grüße"})


def make_fixtures(out: Path, scratch: Path) -> None:
    save_checkpoints(out)
    plain = {"normalization_rule_name": "identity"}  # the default rules would add 240 kB to each file
    tokenizer = marian_tokenizer(learn_pieces(SOURCE, 40, **plain), learn_pieces(TARGET, 40, **plain), scratch)
    pair = tokenizer(SOURCE[1], text_target=TARGET[1])
    for name, model, form in (
        ("marian", marian(tokenizer, 8, "swish", True), "safetensors"),
        ("marian-legacy", marian(tokenizer, 8, "relu", False, share_encoder_decoder_embeddings=False).half(), "legacy"),
    ):
        save(model, out / name, form)
        tokenizer.save_pretrained(out / name)
        save_expected(model, out / name, pair["input_ids"], pair["labels"])

    pieces = learn_pieces(SOURCE + TARGET, 50, pad_id=0, eos_id=1, unk_id=2, bos_id=-1, **plain)
    processor = sentencepiece.SentencePieceProcessor(model_proto=pieces)
    for name, gated, form in (("t5", False, "shards"), ("t5-gated", True, "zip")):
        model = t5(processor.get_piece_size() + 5, gated)
        save(model, out / name, form)
        (out / name / "spiece.model").write_bytes(pieces)
        (out / name / "tokenizer_config.json").write_text('{"extra_ids": 2}\n')
        save_expected(model, out / name, *(processor.encode(lines[1], add_eos=True) for lines in (SOURCE, TARGET)))


def make_marians(out: Path, scratch: Path, source: Path, target: Path) -> None:
    source_pieces, target_pieces = (learn_pieces(text.read_text().split("\n"), 1000) for text in (source, target))
    tokenizer = marian_tokenizer(source_pieces, target_pieces, scratch)
    for activation, form, dtype in (
        ("swish", "safetensors", "float32"),
        ("relu", "safetensors", "float16"),
        ("relu", "zip", "float32"),
        ("swish", "zip", "float16"),
        ("swish", "legacy", "float32"),
        ("relu", "legacy", "float16"),
    ):
        folder = out / f"{activation}-{form}-{dtype}"
        model = marian(tokenizer, 64, activation, True).to(getattr(torch, dtype))
        save(model, folder, form)
        tokenizer.save_pretrained(folder)
        if form == "legacy":  # a twin that PyTorch's safe loader accepts
            save(model, folder / "twin", "safetensors")
            tokenizer.save_pretrained(folder / "twin")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["fixtures", "marian"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--source", type=Path)
    parser.add_argument("--target", type=Path)
    arguments = parser.parse_args()
    if arguments.what == "marian" and not (arguments.source and arguments.target):
        parser.error("marian needs --source and --target")
    torch.manual_seed(1)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "fixtures":
            make_fixtures(arguments.out, Path(scratch))
        else:
            make_marians(arguments.out, Path(scratch), arguments.source, arguments.target)


if __name__ == "__main__":
    main()
