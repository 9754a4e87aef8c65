"""Checks heed's embeddings, entities and exports of fine-tuned models against the Python libraries.

    python tools/peers/fine_tuned.py SENTENCES.txt

It uses published models, which `heed pull` must have fetched, and trains each export for a few steps on labels that it
makes up. Needs torch, transformers, peft and sentence-transformers. Exits with 1 if the programs disagree.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
import peft
import torch
import transformers
from sentence_transformers import SentenceTransformer

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
TAGGER = "dslim/bert-base-NER"
TINY = Path(__file__).resolve().parents[2] / "tests/store/data"


class Checks:
    def __init__(self, program: Path, lines: list[str], folder: Path) -> None:
        self.program, self.lines, self.folder, self.failed = program, lines, folder, False

    def heed(self, *words: object, lines: list[str] | None = None) -> list[Any]:
        command = [str(word) for word in (self.program, *words)] + (["--format=json"] if lines else [])
        done = subprocess.run(command, input="\n".join(lines or []), capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()] if lines else []

    def report(self, what: str, difference: float) -> None:
        print(f"{what}: {difference:.2g}", flush=True)
        self.failed |= not difference <= 1e-4

    def embeddings(self, own: object, theirs: object) -> None:
        lines = [*self.lines, " ".join(self.lines)]
        found = numpy.array([each["embedding"] for each in self.heed("embed", "-m", own, lines=lines)])
        self.report(f"embeddings of {own}", abs(found - SentenceTransformer(str(theirs)).encode(lines)).max())

    def entities(self) -> None:
        expected = transformers.pipeline("ner", TAGGER, aggregation_strategy="first")(self.lines)
        wanted = [[(each["entity_group"], each["start"], each["end"]) for each in own] for own in expected]
        results = self.heed("predict", "-m", TAGGER, lines=self.lines)
        found = [[(each["label"], each["start"], each["end"]) for each in own["entities"]] for own in results]
        differing = sum(a != b for a, b in zip(found, wanted, strict=True))
        self.report(f"texts whose entities differ, with {sum(map(len, wanted))} entities in all", differing)

    def trained(self, base: object, rows: list[dict[str, Any]], *flags: str) -> Path:
        out = Path(tempfile.mkdtemp(dir=self.folder))
        (out / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        steps = ["--steps=4", "--holdout=0", "--learning-rate=0.002"]
        self.heed("train", "--init", base, "--data", out / "data.jsonl", "--out", out / "heed", *steps, *flags)
        for name in ["huggingface", "peft"][: 1 + ("--lora=2" in flags)]:
            self.heed("export", "-m", out / "heed", "--format", name, "-o", out / name)
        return out

    def answers(self, base: Path, *flags: str) -> None:
        question, passage = "two children", "ein hund read a book"
        rows = [{"question": question, "context": f"{line} {passage}", "answer": "read a"} for line in self.lines]
        out = self.trained(base, rows, *flags)
        model: Any = transformers.AutoModelForQuestionAnswering.from_pretrained(out / "huggingface")
        if (out / "peft").exists():
            frozen = transformers.AutoModelForQuestionAnswering.from_pretrained(base)
            # Unless merged, peft's model for answers drops the token types.
            model = peft.PeftModel.from_pretrained(frozen, out / "peft").merge_and_unload()
        theirs = model.eval()(
            **transformers.AutoTokenizer.from_pretrained(base)(question, passage, return_tensors="pt")
        )
        logits = torch.cat([theirs.start_logits, theirs.end_logits])
        ours = self.heed("predict", "-m", out / "heed", "--pair", passage, lines=[question])[0]["predictions"]
        gaps = [abs(end["logit"] - logits[end["id"], each["position"]].item()) for each in ours for end in each["top"]]
        self.report(f"{base.name} for QuestionAnswering {' '.join(flags)}", max(gaps))

    def export(self, base: object, kind: str, rows: list[dict[str, Any]], *flags: str) -> None:
        out, text, loader = (
            self.trained(base, rows, *flags),
            self.lines[0],
            getattr(transformers, "AutoModelFor" + kind),
        )
        after = ["--after="] if kind == "Seq2SeqLM" else []
        prediction = self.heed("predict", "-m", out / "heed", *after, lines=[text])[0]["predictions"][0]
        models = {"huggingface": loader.from_pretrained(out / "huggingface")}
        if (out / "peft").exists():
            own = transformers.AutoConfig.from_pretrained(out / "huggingface")
            frozen = loader.from_pretrained(base, config=own, ignore_mismatched_sizes=True)
            models["peft"] = peft.PeftModel.from_pretrained(frozen, out / "peft")
        for name, model in models.items():
            inputs = {
                "input_ids": transformers.AutoTokenizer.from_pretrained(base)(text, return_tensors="pt").input_ids
            }
            if after:
                inputs["decoder_input_ids"] = torch.tensor([[model.config.decoder_start_token_id]])
            logits = model.eval()(**inputs).logits.flatten(0, -2)[prediction["position"]]
            difference = max(abs(each["logit"] - logits[each["id"]].item()) for each in prediction["top"])
            self.report(f"{Path(str(base)).name} for {kind} {' '.join(flags)} as {name}", difference)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/tools/heed/heed")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    lines = options.text.read_text().splitlines()[:100]
    simple = ["two children read a book", "ein hund", "the green field", "drink coffee"] * 20
    pairs = [{"source": a, "target": b} for a, b in zip(lines[:8], lines[8:16], strict=True)]
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        checks = Checks(options.program, lines, Path(folder))
        checks.embeddings(EMBEDDER, EMBEDDER)
        checks.entities()
        tuned = checks.trained(EMBEDDER, pairs)
        checks.embeddings(tuned / "heed", tuned / "huggingface")
        checks.lines = simple
        labels: list[list[Any]] = [["a", "b", "c"], [["a"], ["a", "b"]], [0.5, 2.5]]
        for name, own in zip(["bert-masked", "distilbert-masked", "roberta-text"], labels, strict=True):
            rows = [{"text": text, "label": own[i % len(own)]} for i, text in enumerate(simple)]
            checks.export(TINY / "architectures" / name, "SequenceClassification", rows, "--lora=2")
        spans = [{"text": text, "spans": [[0, 3, "A"]]} for text in simple]
        checks.export(TINY / "architectures/xlm-roberta-masked", "TokenClassification", spans)
        checks.export(TINY / "architectures/mpnet-masked", "TokenClassification", spans, "--lora=2")
        for name in ["xlm-roberta-masked", "mpnet-masked", "modernbert-masked"]:
            checks.answers(TINY / "architectures" / name)
        checks.answers(TINY / "architectures/bert-masked", "--lora=2")
        for name in ["gpt2", "qwen3"]:
            checks.export(TINY / "architectures" / name, "CausalLM", [{"text": text} for text in simple], "--lora=2")
        checks.export(TINY / "t5", "Seq2SeqLM", pairs, "--lora=2")
    return int(checks.failed)


if __name__ == "__main__":
    sys.exit(main())
