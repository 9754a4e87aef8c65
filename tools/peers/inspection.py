"""Compares the commands that look inside a model with hooks in PyTorch, and exits with 1 if they disagree.

    inspection.py openai-community/gpt2 google-bert/bert-base-uncased google-t5/t5-small
    inspection.py --fixtures tests/analysis/data

The second form makes tiny models with random weights, and writes what the hooks give for them and for the translation
models of tests/store/data.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import interventions
import tokenizers
import torch
import transformers
from alignment import Aligner
from circuit import circuit
from hooks import Hooked, Json
from torch import Tensor

TESTS = Path(__file__).resolve().parents[2] / "tests"
MEAN_FILE = TESTS / "analysis/data/texts.txt"
TEXT = "When Mary and John went to the store, John gave a drink to"
OTHER = "When Mary and John went to the store, Mary gave a drink to"


def cases(peer: Hooked, text: str = TEXT, other: str = OTHER) -> Iterator[tuple[list[str], Json]]:
    """The words of a command, and a part of the JSON that it must print."""
    second, more = None, []
    if peer.translates:
        second, more = text.split()[1], ["--after", text.split()[1]]
    elif peer.kind == "encoder":
        second = "She thanked him." if peer.classifies else f"{peer.tokenizer.mask_token} at last."
        more = ["--pair", second]
    inputs = peer.inputs(text, second)
    top = peer.top(inputs)
    answer, versus = (token["id"] for token in top)
    outputs = [f"--answer=id:{answer}", f"--versus=id:{versus}"]

    yield ["predict", text, *more, "--top=2"], {"predictions": [{"top": top}]}
    yield ["predict", text, *more, "--top=2", "--lens"], {"predictions": [{"lens": peer.lens(inputs)}]}
    explained = peer.explain(inputs, peer.inputs(other, second), answer, versus)
    yield ["heads", text, *more, *outputs, "--against", other], explained
    with peer.replaced(peer.kind, 0, 1):
        ablate = f"--ablate={peer.kind}:0:1"
        yield ["predict", text, *more, "--top=2", ablate], {"predictions": [{"top": peer.top(inputs)}]}
        difference = peer.difference(inputs, answer, versus).item()
        yield ["heads", text, *more, *outputs, ablate], {"logit_difference": difference}
    gradient = peer.gradient(inputs, lambda x: peer.difference(x, answer, versus))
    yield ["attend", text, *more, *outputs, "--weights=gradient"], {"gradient": [gradient]}
    if not peer.translates:
        short = " ".join(text.split()[:2])
        yield ["attend", short, *more], peer.attend(peer.inputs(short, second))
    if not peer.translates and peer.kind == "decoder":
        yield ["heads", text], peer.profiles(text)
    yield from causal_cases(peer, [text, *more], other, second)


def causal_cases(peer: Hooked, words: list[str], other: str, second: str | None) -> Iterator[tuple[list[str], Json]]:
    inputs, against = peer.inputs(words[0], second), peer.inputs(other, second)
    best = peer.logits(inputs).argsort(descending=True)[:3].tolist()
    a, b, c = best[0], best[1], best[-1]  # a classifier may have just two
    pair, sets = [f"--answer=id:{a}", f"--versus=id:{b}"], [f"--answer=id:{a}|id:{c}", f"--versus=id:{b}"]

    def logit(x: Json) -> Tensor:
        return peer.difference(x, a, b)

    def probability(x: Json) -> Tensor:
        return peer.logits(x).softmax(-1)[[a, c, b]] @ torch.tensor([1.0, 1.0, -1.0])

    points = ["residual_pre", "attention_output", "feed_forward_output", "heads", "values", "queries", "keys"]
    flags = [f"--kind={peer.kind}", *(f"--point={point}" for point in points)]
    tables = [
        interventions.patches(
            peer, point, inputs, partial(interventions.activations, peer, point, inputs=against), logit
        )
        for point in points
    ]
    yield ["patch", *words, *pair, *flags, "--against", other], {"patches": tables}
    zeroed = interventions.patches(peer, points[2], inputs, lambda _: torch.zeros(1), probability)
    yield ["patch", *words, *sets, flags[0], flags[3]], {"full": probability(inputs).item(), "patches": [zeroed]}
    with (
        interventions.changed(peer, "feed_forward_output", 0, interventions.setting(1, torch.zeros(1))),
        interventions.changed(peer, "values", 1, interventions.setting((slice(None), 0), torch.zeros(1))),
    ):
        yield (
            ["predict", *words, "--top=2", "--ablate=feed_forward_output:0@1,values:1:0"],
            {"predictions": [{"top": peer.top(inputs)}]},
        )
    if peer.model.config.model_type in {"gpt2", "bert"}:
        edges = 12 if len(peer.blocks) < 3 else 100
        for answers, metric in [(pair, logit), (sets, probability)]:
            found = circuit(peer, inputs, against, metric, edges, 3)
            yield ["circuit", *words, *answers, "--against", other, f"--edges={edges}", "--steps=3"], found
    if peer.classifies:
        yield ["explain", *words, *pair], interventions.integrated_gradients(peer, inputs, logit)
    if not peer.translates:
        short = [" ".join(text.split()[7:10]) for text in (words[0], other)]
        yield ["compare", *short], interventions.difference(peer, *(peer.inputs(text) for text in short))
    if peer.kind == "decoder" and not peer.translates:
        mean = interventions.mean_activations(peer, "heads", 1, MEAN_FILE.read_text().splitlines())
        with interventions.changed(peer, "heads", 1, interventions.setting((slice(None), 1), mean)):
            flags = ["--ablate=decoder:1:1", f"--ablate-mean={MEAN_FILE.relative_to(TESTS)}"]
            yield ["predict", *words, "--top=2", *flags], {"predictions": [{"top": peer.top(inputs)}]}


def gap(ours: Any, theirs: Any) -> float:
    if isinstance(theirs, dict):
        return max(gap(ours[key], value) for key, value in theirs.items())
    if isinstance(theirs, list):
        return max(gap(a, b) for a, b in zip(ours, theirs, strict=True))
    return float(ours != theirs) if isinstance(theirs, str) else float(abs(ours - theirs))


def compare(heed: Path, model: str) -> bool:
    worst = 0.0
    for words, expected in cases(Hooked(model)):
        command = [str(heed.resolve()), *words, "--model", model, "--format=json"]
        difference = gap(
            json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=TESTS).stdout), expected
        )
        flags = " ".join(word.split("=")[0] for word in words if word.startswith("--"))
        print(f"{difference:.1e}  {model}: {words[0]} {flags}", flush=True)
        # The integral is taken to within 1% of the change in the logit.
        worst = max(worst, difference / (30 if words[0] == "explain" else 1))
    return worst < 1e-3


def write_fixtures(folder: Path) -> None:
    torch.manual_seed(1)
    sample = [TEXT, OTHER, "She thanked him at last."] * 2
    by_bytes = tokenizers.ByteLevelBPETokenizer()
    by_bytes.train_from_iterator(sample, 320, special_tokens=["<|endoftext|>"], show_progress=False)
    merges = [tuple(merge) for merge in json.loads(by_bytes.to_str())["model"]["merges"]]
    bpe = transformers.GPT2Tokenizer(vocab=by_bytes.get_vocab(), merges=merges)
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] , . ##ed ##s when mary and john went to the store gave a drink she thank"
    pieces = transformers.BertTokenizer(vocab={word: i for i, word in enumerate([*words.split(), "him", "at", "last"])})
    sizes: Json = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 32}
    ends: Json = {"bos_token_id": 0, "eos_token_id": 0}
    bert = {**sizes, "vocab_size": len(pieces), "intermediate_size": 12}
    classes = {0: "sad", 1: "plain", 2: "glad"}
    models = {
        "gpt2": (transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **ends, vocab_size=len(bpe))), bpe),
        "bert": (transformers.BertForMaskedLM(transformers.BertConfig(**bert)), pieces),
        "classifier": (
            transformers.BertForSequenceClassification(transformers.BertConfig(**bert, id2label=classes)),
            pieces,
        ),
    }
    for name, (model, tokenizer) in models.items():
        for parameter in model.parameters():
            parameter.data += 0.4 * torch.randn_like(parameter)
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
        (folder / name / "generation_config.json").unlink(missing_ok=True)
        file = folder / name / "tokenizer.json"
        file.write_text(json.dumps(json.loads(file.read_text()), ensure_ascii=False) + "\n")
    sources, targets = [TEXT, "Mary thanked John.", "a drink"], ["John went to a store", "him, at last", "drinks"]
    (folder / "pairs.txt").write_text("".join(f"{a} ||| {b}\n" for a, b in zip(sources, targets, strict=True)))
    (folder / "links.txt").write_text("\n".join(Aligner(str(folder / "bert"), 1, 0.1).lines(sources, targets)) + "\n")
    with (folder / "expected.jsonl").open("w") as out:
        for name in [*models, "../../store/data/marian", "../../store/data/t5"]:
            texts = (TEXT, OTHER) if name in models else ("a dog and a cat", "a cat and a dog")
            for command, expected in cases(Hooked(str(folder / name)), *texts):
                rounded = json.loads(json.dumps(expected), parse_float=lambda text: round(float(text), 5))
                print(json.dumps({"model": name, "words": command, "expected": rounded}), file=out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--heed", type=Path, default=Path(__file__).parents[2] / "build/tools/heed/heed")
    parser.add_argument("--fixtures", type=Path)
    arguments = parser.parse_args()
    if arguments.fixtures:
        write_fixtures(arguments.fixtures)
    agreed = [compare(arguments.heed, model) for model in arguments.models]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
