"""What the comparisons with `transformers` have in common."""

import argparse
import gzip
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

MAX_LENGTH = 64  # tokens in a greedy translation, for every program


def parser_with_text(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a folder, or a hub name that is in the cache")
    parser.add_argument("--source", type=Path, required=True, help="sentences, one a line")
    parser.add_argument("--target", type=Path, required=True, help="their translations")
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    parser.add_argument("--threads", type=int, default=1)
    return parser


def read_lines(file: Path) -> list[str]:
    data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return data.decode().removesuffix("\n").split("\n")


def write_lines(file: Path, lines: list[str]) -> Path:
    file.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return file


def output_of(*command: object) -> list[str]:
    run = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8", errors="replace")
    if run.returncode != 0:
        raise SystemExit(f"{command[0]} ended with status {run.returncode}\n{run.stderr}")
    return run.stdout.split("\n")[:-1]


def heed_greedy(arguments: argparse.Namespace, source: Path) -> list[str]:
    options = ["--beam=1", f"--max-length={MAX_LENGTH}", f"--threads={arguments.threads}", "--quiet"]
    heed = arguments.build / "tools/heed/heed"
    return output_of(heed, "translate", "--model", arguments.model, "--no-document", "--input", source, *options)


class Peer:
    """A model and its tokenizer as `transformers` loads them, in float32."""

    def __init__(self, name: str, threads: int) -> None:
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        transformers.logging.disable_progress_bar()
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
        self.model: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name, dtype=torch.float32, attn_implementation="eager"
        )

    def ids(self, source: str, target: str) -> tuple[list[int], list[int]]:
        pair = self.tokenizer(source, text_target=target)
        return pair["input_ids"], pair["labels"]

    def run(self, source: str, target: str) -> Any:
        source_ids, target_ids = self.ids(source, target)
        return self.model(torch.tensor([source_ids]), labels=torch.tensor([target_ids]), output_attentions=True)

    def batches(self, lines: list[str], size: int = 48) -> Iterator[list[str]]:
        ordered = sorted(set(lines), key=lambda line: (len(self.tokenizer.tokenize(line)), line))
        for start in range(0, len(ordered), size):
            yield ordered[start : start + size]

    def scores(self, sources: list[str], targets: list[str], size: int = 48) -> list[float]:
        scores: list[float] = []
        for start in range(0, len(sources), size):
            part = slice(start, start + size)
            batch = self.tokenizer(sources[part], text_target=targets[part], padding=True, return_tensors="pt")
            labels = batch["labels"]
            picked = self.model(**batch).logits.log_softmax(-1).gather(-1, labels[..., None])[..., 0]
            scores += picked.masked_fill(labels == self.tokenizer.pad_token_id, 0).double().sum(-1).tolist()
        return scores

    def greedy(self, lines: list[str], keep: Path | None = None) -> list[str]:
        """Saves its progress in `keep` after each batch, and takes up what that file holds."""
        done: dict[str, str] = json.loads(keep.read_text()) if keep and keep.exists() else {}
        for batch in self.batches([line for line in lines if line not in done]):
            inputs = self.tokenizer(batch, padding=True, return_tensors="pt")
            # At the limit heed stops, where MarianMT's default is to replace the last token with the end token.
            ids = self.model.generate(**inputs, num_beams=1, max_length=MAX_LENGTH + 1)
            done.update(zip(batch, self.tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True))
            if keep:
                keep.with_suffix(".new").write_text(json.dumps(done))
                keep.with_suffix(".new").replace(keep)
        return [done[line] for line in lines]


def report_same(what: str, ours: list[Any], theirs: list[Any], least_share: float) -> bool:
    differing = [i for i, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
    print(f"{what}: the same on {len(ours) - len(differing)} of {len(ours)} lines")
    for i in differing[:3]:
        print(f"  line {i + 1}\n    heed: {ours[i]!r}\n    peer: {theirs[i]!r}")
    return len(ours) - len(differing) >= least_share * len(ours)


def report_close(what: str, differences: list[torch.Tensor], tolerance: float) -> bool:
    largest = torch.stack([difference.abs().max() for difference in differences]).max().item()
    print(f"{what}: largest difference {largest:.1e}, allowed {tolerance:.0e}")
    return largest <= tolerance
