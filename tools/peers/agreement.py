"""Compares heed with `transformers` in float32 on models of any family, and exits with 1 if they disagree.

    meson compile -C build heed pretrained-probe
    agreement.py --text val.en openai-community/gpt2 google-bert/bert-base-uncased facebook/bart-large-cnn

The inputs are the first lines of the text, one with many scripts, for encoders a pair, and lines joined to as many
tokens as the model allows. It compares token ids, every attention weight, the log probability of every token or class
at every position (or a bare encoder's states), and greedy text. Of an input of more than 1,024 tokens it takes 128
positions. It also sees that a longer input is refused, and how often --precision int8 makes the same first choice.

Some models amplify rounding. Where a difference is above 0.001, it gives that of `transformers` from itself in float64
too.
"""

import argparse
import copy
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from hugging_face import output_of, read_lines, write_lines
from safetensors.torch import load_file

MIXED = "Zoë's café in Łódź sold 1,234 crêpes: привет, 你好, नमस्ते 🙂 if (x<=y) { return a_b; }"
PROJECTIONS = "c_attn", "q_proj", "query", "q_lin", "query_key_value", "qkv_proj", "Wqkv", "q"
NEW_TOKENS = 24
TOLERANCE = 1e-3


class Comparison:
    def __init__(self, name: str, arguments: argparse.Namespace, scratch: Path) -> None:
        self.name, self.arguments, self.scratch = name, arguments, scratch
        config = transformers.AutoConfig.from_pretrained(name)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
        model, loading = getattr(transformers, config.architectures[0]).from_pretrained(
            name, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        # Some embedding models name a class whose head they lack.
        self.model: Any = model.base_model if loading["missing_keys"] else model
        self.own_error = 0.0
        self.translates = config.is_encoder_decoder
        self.context = getattr(config, "max_position_embeddings", 512)
        if config.model_type.endswith(("roberta", "mpnet")):
            self.context -= config.pad_token_id + 1
        self.context = min(self.context, arguments.longest or self.context)

    def heed(self, command: str, lines: list[str], *options: str) -> list[Any]:
        program, file = self.arguments.build / "tools/heed/heed", write_lines(self.scratch / "input", lines)
        words = [command, "--model", self.name, "--input", file, "--format=json", "--threads=1", *options]
        return [json.loads(line) for line in output_of(program, *words)]

    def text_of_length(self, lines: list[str], tokens: int) -> str:
        words = " ".join(lines).split()[:tokens]

        def length(count: int, filler: int = 0) -> int:
            return len(self.tokenizer(" ".join(words[:count] + ["a"] * filler))["input_ids"])

        count = len(words)
        while (excess := length(count) - tokens) > 0:
            count -= 1 + excess // 8
        filler = max(n for n in range(1 - excess) if length(count, n) <= tokens)
        return " ".join(words[:count] + ["a"] * filler)

    def numbers(self, text: str, second: str) -> tuple[bool, float, float]:
        """Whether the ids are the same, and the largest differences in the outputs and in attention."""
        files = [write_lines(self.scratch / name, [line]) for name, line in (("first", text), ("second", second))]
        probe = self.arguments.build / "tools/peers/pretrained-probe"
        ids = json.loads(output_of(probe, self.name, *files, self.scratch / "numbers")[0])
        ours = {key.removeprefix("0."): value for key, value in load_file(self.scratch / "numbers").items()}
        (self.scratch / "numbers").unlink()
        sides = {"text_target" if self.translates else "text_pair": second or None}
        inputs = self.tokenizer(text, **sides, return_tensors="pt")
        if ids != [inputs["input_ids"][0].tolist(), inputs["labels"][0].tolist() if self.translates else []]:
            return False, torch.inf, torch.inf
        outputs, attention = self.pair_gaps(ours, inputs) if self.translates else self.text_gaps(ours, inputs)
        return True, outputs.abs().max().item(), torch.stack(attention).max().item()

    def pair_gaps(self, ours: dict[str, torch.Tensor], inputs: Any) -> tuple[torch.Tensor, list[torch.Tensor]]:
        theirs = self.model(**inputs, output_attentions=True)
        return ours["log_probabilities"] - theirs.logits[0].log_softmax(-1), [
            (ours[f"{kind}.{n}"] - layer[0]).abs().max()
            for kind in ("encoder", "decoder", "cross")
            for n, layer in enumerate(theirs[f"{kind}_attentions"])
        ]

    def text_gaps(self, ours: dict[str, torch.Tensor], inputs: Any) -> tuple[torch.Tensor, list[torch.Tensor]]:
        positions, attention = ours["positions"].long(), list[torch.Tensor]()

        # Layer by layer, as all of a long input's weights would not fit in memory.
        def compare(_module: Any, _inputs: Any, out: Any) -> None:
            attention.append((ours[f"self.{len(attention)}"] - out[1][0][:, positions]).abs().max())

        def at_positions(logits: torch.Tensor) -> torch.Tensor:
            return (logits[:, positions] if logits.dim() == 3 and not options else logits).log_softmax(-1)

        options = {"logits_to_keep": positions} if self.model.can_generate() else {}
        layers = [m for m in self.model.modules() if any(hasattr(m, n) for n in PROJECTIONS)]
        hooks = [layer.register_forward_hook(compare) for layer in layers]
        theirs = self.model(**inputs, **options, output_attentions=self.model.config.model_type == "mpnet")
        for hook in hooks:
            hook.remove()
        assert len(attention) == self.model.config.num_hidden_layers
        if "start_logits" in theirs:
            return ours["outputs"] - torch.stack([theirs.start_logits, theirs.end_logits], -1), attention
        if "logits" not in theirs:
            return ours["outputs"] - theirs.last_hidden_state, attention
        logits = ours["outputs"] if theirs.logits.dim() == 3 else ours["outputs"][:, 0]
        expected = at_positions(theirs.logits)
        gaps = logits.log_softmax(-1) - expected
        if gaps.abs().max() > TOLERANCE:
            exact = copy.deepcopy(self.model).double()
            exact.set_attn_implementation("sdpa")
            own = at_positions(exact(**inputs, **options).logits) - expected
            self.own_error = max(self.own_error, own.abs().max().item())
        return gaps, attention

    def their_greedy(self, text: str) -> Any:
        self.model.set_attn_implementation("eager" if self.translates else "sdpa")
        inputs = self.tokenizer(text, return_tensors="pt")
        options = {"do_sample": False, "num_beams": 1, "max_new_tokens": NEW_TOKENS, "max_length": None}
        ids = self.model.generate(**inputs, **options, min_length=0, min_new_tokens=NEW_TOKENS - 1)[0]
        if self.translates:
            return " ".join(self.tokenizer.decode(ids, skip_special_tokens=True).split())
        return ids[inputs["input_ids"].shape[1] :][: NEW_TOKENS - 1].tolist()

    def our_greedy(self, lines: list[str], *options: str) -> list[Any]:
        options += (f"--max-length={NEW_TOKENS}", f"--min-length={NEW_TOKENS - 1}")
        if self.translates:
            return [
                " ".join(each["translation"].split())
                for each in self.heed("translate", lines, "--beam=1", "--no-document", *options)
            ]
        return [each["ids"][: NEW_TOKENS - 1] for each in self.heed("generate", lines, "--temperature=0", *options)]

    def first_choices(self, lines: list[str], precision: str) -> list[Any]:
        if self.translates:
            return [text.split()[:1] for text in self.our_greedy(lines, precision)]
        if type(self.model).__name__.endswith("MaskedLM"):
            lines = [" ".join([*line.split()[:2], self.tokenizer.mask_token, *line.split()[3:]]) for line in lines]
        results = self.heed("predict", lines, precision)
        return [prediction["top"][0]["id"] for each in results for prediction in each["predictions"]]

    def refuses(self, text: str) -> bool:
        heed = self.arguments.build / "tools/heed/heed"
        run = subprocess.run([heed, "attend", "--model", self.name, "--format=json", text], capture_output=True)
        return run.returncode != 0 and b"tokens, and" in run.stderr

    def run(self, lines: list[str]) -> bool:
        """Prints a row of the table."""
        short, longest = [*lines[: self.arguments.lines], MIXED], self.text_of_length(lines, self.context)
        inputs = [(text, text if self.translates else "") for text in (*short, longest)]
        if not self.model.can_generate():
            inputs.append((lines[0], lines[1]))
        same_ids, outputs, attention = zip(*(self.numbers(*each) for each in inputs), strict=True)
        passed = all(same_ids) and all(gap <= TOLERANCE for gap in outputs + attention)

        greedy = int8 = ""
        if self.model.can_generate():
            prompts = [*short, longest if self.translates else self.text_of_length(lines, self.context - NEW_TOKENS)]
            same = sum(a == self.their_greedy(b) for a, b in zip(self.our_greedy(prompts), prompts, strict=True))
            greedy, passed = f"{same} of {len(prompts)}", passed and same == len(prompts)
        if self.model is not self.model.base_model and not hasattr(self.model, "qa_outputs"):
            exact, rounded = (self.first_choices(lines[:50], f"--precision={kind}") for kind in ("float32", "int8"))
            int8 = f"{sum(a == b for a, b in zip(exact, rounded, strict=True)) / len(exact):.0%}"
        has_limit = not self.arguments.longest and (not self.translates or self.model.config.model_type == "bart")
        notes = [] if all(same_ids) else [f"other ids for input {same_ids.index(False)}"]
        if self.own_error:
            notes.append(f"transformers is {self.own_error:.0e} from float64")
        if has_limit and not self.refuses(longest + " a a"):
            passed, notes = False, [*notes, "takes a longer input"]
        cells = [
            len(self.tokenizer(longest)["input_ids"]),
            f"{max(outputs):.0e}",
            f"{max(attention):.0e}",
            greedy,
            int8,
        ]
        print(
            "|", f"`{self.name}`", *(f"| {cell}" for cell in cells), "|", *notes, "" if passed else "FAILED", flush=True
        )
        return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", help="folders, or hub names that are in the cache")
    parser.add_argument("--text", type=Path, required=True, help="sentences, one a line")
    parser.add_argument("--lines", type=int, default=3, help="how many of them to compare number by number")
    parser.add_argument("--longest", type=int, help="a lower limit on the long input's tokens, for a quick run")
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    lines = read_lines(arguments.text)
    print("| Model | Longest input | Log probabilities | Attention | Same greedy text | Same choice in int8 |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        passed = [Comparison(name, arguments, Path(scratch)).run(lines) for name in arguments.models]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
