"""The peers of fine_tuning.py: `transformers` with peft, sentence-transformers and ONNX Runtime. Prints JSON.

Batches hold texts of like length, AdamW is fused, and a conversation has logits for the assistant's tokens alone.
Tokens are counted without padding.
"""

import argparse
import csv
import json
import random
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from measure import read_lines
from torch.nn.functional import cross_entropy

IGNORED = -100
Example = tuple[list[int], list[int]]  # the tokens, and the class or each token's target


def classes(words: Any, files: list[Path]) -> tuple[list[list[Example]], list[str]]:
    tables = [list(csv.reader(file.open(newline="")))[1:] for file in files]
    names = sorted({label for _, label in tables[0]})
    return [[(words(text).input_ids, [names.index(label)]) for text, label in table] for table in tables], names


def tags(words: Any, files: list[Path]) -> tuple[list[list[Example]], list[str]]:
    def sentences(file: Path) -> list[list[list[str]]]:
        blocks = "\n".join(line.strip() for line in read_lines(file)).split("\n\n")
        return [[line.split("\t") for line in block.strip().split("\n")] for block in blocks if block.strip()]

    def example(sentence: list[list[str]]) -> Example:
        encoded = words([word for word, _ in sentence], is_split_into_words=True)
        owners = encoded.word_ids()
        firsts = [None if owner == before else owner for before, owner in zip([None, *owners], owners, strict=False)]
        return encoded.input_ids, [IGNORED if first is None else names.index(sentence[first][1]) for first in firsts]

    parts = [sentences(file) for file in files]
    names = sorted({tag for sentence in parts[0] for _, tag in sentence})
    return [[example(sentence) for sentence in part] for part in parts], names


def conversations(words: Any, files: list[Path]) -> tuple[list[list[Example]], list[str]]:
    def example(line: str) -> Example:
        question, answer = json.loads(line)["messages"]
        prompt = words.apply_chat_template([question], add_generation_prompt=True, return_dict=False)
        ids = words.apply_chat_template([question, answer], return_dict=False)
        ids = ids[: ids.index(words.eos_token_id, len(prompt)) + 1]
        return ids[:-1], [IGNORED] * (len(prompt) - 1) + ids[len(prompt) :]

    return [[example(line) for line in read_lines(file)] for file in files], []


def batches(examples: list[Example], size: int) -> list[list[Example]]:
    ordered = sorted(examples, key=lambda example: (len(example[0]), random.random()))
    all_batches = [ordered[first : first + size] for first in range(0, len(ordered), size)]
    random.shuffle(all_batches)
    return all_batches


def forward(model: Any, task: str, batch: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits and the targets, of just the places that have one."""
    ids, targets = (
        torch.nn.utils.rnn.pad_sequence([torch.tensor(example[side]) for example in batch], True, IGNORED)
        for side in (0, 1)
    )
    kept = targets != IGNORED
    if task == "chat":
        return model.lm_head(model.model(ids.clamp(min=0), use_cache=False).last_hidden_state[kept]), targets[kept]
    logits = model(ids.clamp(min=0), attention_mask=ids != IGNORED).logits
    return logits if task == "classify" else logits[kept], targets[kept]


@torch.no_grad()
def quality(model: Any, task: str, examples: list[Example], names: list[str]) -> float:
    model.eval()
    # Each sentence is apart for seqeval, so that no entity spans two.
    outputs = [forward(model, task, batch) for batch in batches(examples, 1 if task == "tag" else 16)]
    if task == "tag":
        import seqeval.metrics

        given = [[names[i] for i in targets] for _, targets in outputs]
        return 100 * seqeval.metrics.f1_score(given, [[names[i] for i in logits.argmax(1)] for logits, _ in outputs])
    logits, targets = (torch.cat(parts) for parts in zip(*outputs, strict=True))
    return float(
        cross_entropy(logits, targets) if task == "chat" else 100 * (logits.argmax(1) == targets).float().mean()
    )


def train(options: argparse.Namespace) -> dict[str, float]:
    task = options.task
    words = transformers.AutoTokenizer.from_pretrained(options.model)
    (training, test), names = {"classify": classes, "tag": tags, "chat": conversations}[task](words, options.files)
    if task == "chat":
        import peft

        model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
        peft.get_peft_model(model, peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear"))
    else:
        kind = "AutoModelForSequenceClassification" if task == "classify" else "AutoModelForTokenClassification"
        model = getattr(transformers, kind).from_pretrained(options.model, num_labels=len(names))
    size, peak = {"classify": (32, 3e-4), "tag": (16, 1e-4), "chat": (8, 1.2e-3)}[task]
    plan = [batch for _ in range(options.epochs) for batch in batches(training, size)][: options.steps]
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, peak, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(plan) // 10, len(plan))
    model.train()
    start = time.perf_counter()
    for batch in plan:
        cross_entropy(*forward(model, task, batch), label_smoothing=0.1 if task == "classify" else 0).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    seconds = time.perf_counter() - start
    tokens = sum(len(ids) for batch in plan for ids, _ in batch)
    return {"seconds": seconds, "tokens": tokens, "quality": quality(model, task, test, names)}


def embed(options: argparse.Namespace) -> dict[str, float]:
    """The seconds of each library, without loading."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from sentence_transformers import SentenceTransformer

    lines = read_lines(options.files[0])
    model = SentenceTransformer(options.model)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    session = onnxruntime.InferenceSession(hf_hub_download(options.onnx, "onnx/model.onnx"), settings)
    start = time.perf_counter()
    model.encode(lines, batch_size=64)
    middle = time.perf_counter()
    ordered = sorted(model.tokenizer(lines).input_ids, key=len)
    for first in range(0, len(ordered), 32):
        inputs = dict(model.tokenizer.pad({"input_ids": ordered[first : first + 32]}, return_tensors="np"))
        states = session.run(None, inputs | {"token_type_ids": 0 * inputs["input_ids"]})[0]
        (states * inputs["attention_mask"][..., None]).sum(1)
    return {"sentence-transformers": middle - start, "ONNX Runtime": time.perf_counter() - middle}


def parser() -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("task", choices=["classify", "tag", "chat", "embed"])
    arguments.add_argument("model")
    arguments.add_argument("files", type=Path, nargs="+")
    arguments.add_argument("--epochs", type=int, default=1)
    arguments.add_argument("--steps", type=int)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--onnx", default="Xenova/all-MiniLM-L6-v2")
    return arguments


if __name__ == "__main__":
    chosen = parser().parse_args()
    torch.set_num_threads(chosen.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    random.seed(1)
    print(json.dumps(embed(chosen) if chosen.task == "embed" else train(chosen)))
