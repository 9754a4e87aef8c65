"""Exports language models, and exits with 1 unless `transformers` and llama.cpp then agree with heed.

    exported_decoder.py bard --text val.txt --llama-cpp /usr/local/bin

For the first lines of the text, and for some joined, it compares the token ids, each next token's log probability,
and greedy text. llama.cpp rounds to float16 inside some steps, so it is allowed more.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import torch
import transformers
from hugging_face import output_of, read_lines, report_close, report_same

NEW_TOKENS = 16


class Result(NamedTuple):
    ids: list[int]
    log_probabilities: torch.Tensor
    greedy: str


def by_heed(heed: Path, model: str, prompt: str) -> Result:
    common = ["--model", model, "--format=json", "--threads=1"]
    predicted = json.loads(output_of(heed, "predict", *common, "--top=1000000", "--", prompt)[0])
    scores = [each["log_probability"] for each in sorted(predicted["predictions"][0]["top"], key=lambda x: x["id"])]
    greedy = output_of(heed, "generate", *common, "--temperature=0", f"--max-length={NEW_TOKENS}", "--", prompt)
    return Result(predicted["ids"], torch.tensor(scores), json.loads(greedy[0])["text"].strip())


def by_transformers(model: Any, tokenizer: Any, prompt: str) -> Result:
    inputs = tokenizer(prompt, return_tensors="pt")
    ids = inputs["input_ids"][0].tolist()
    greedy = model.generate(**inputs, do_sample=False, max_new_tokens=NEW_TOKENS)[0, len(ids) :]
    text = tokenizer.decode(greedy, skip_special_tokens=True)
    return Result(ids, model(**inputs).logits[0, -1].log_softmax(-1), text.strip())


def by_llama_cpp(programs: Path, file: Path, prompt: str) -> Result:
    common = ["-m", file, "-p", prompt, "--no-escape", "-t", 1, "-ctk", "f32", "-ctv", "f32", "-fa", "off", "-c", 512]
    output_of(programs / "llama-debug", *common, "--save-logits", "--logits-output-dir", file.parent)
    ids = numpy.fromfile(file.parent / f"llamacpp-{file.stem}-tokens.bin", numpy.int32).tolist()
    logits = torch.from_numpy(numpy.fromfile(file.parent / f"llamacpp-{file.stem}.bin", numpy.float32))
    options = ["-n", NEW_TOKENS, "--temp", 0, "-no-cnv", "--no-display-prompt"]
    text = "\n".join(output_of(programs / "llama-completion", *common, *options))
    return Result(ids, logits.log_softmax(-1), text.strip().removesuffix("[end of text]").strip())


def report(peer: str, ours: list[Result], theirs: list[Result], tolerance: float) -> bool:
    differences = [a.log_probabilities - b.log_probabilities for a, b in zip(ours, theirs, strict=True)]
    passed = [
        report_same(f"  ids in {peer}", [each.ids for each in ours], [each.ids for each in theirs], 1),
        report_close(f"  log probabilities in {peer}", differences, tolerance),
        report_same(f"  greedy text in {peer}", [each.greedy for each in ours], [each.greedy for each in theirs], 0.8),
    ]
    return all(passed)


def compare(arguments: argparse.Namespace, name: str, prompts: list[str], scratch: Path) -> bool:
    print(name, flush=True)
    heed, folder, file = arguments.build / "tools/heed/heed", scratch / "exported", scratch / "model.gguf"
    ours = [by_heed(heed, name, prompt) for prompt in prompts]
    output_of(heed, "export", "--model", name, "--output", folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    passed = report("transformers", ours, [by_transformers(model, tokenizer, prompt) for prompt in prompts], 1e-3)
    if not arguments.llama_cpp:
        return passed
    output_of(heed, "export", "--model", name, "--format=gguf", "--output", file)
    theirs = [by_llama_cpp(arguments.llama_cpp, file, prompt) for prompt in prompts]
    return report("llama.cpp", ours, theirs, 5e-2) and passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", help="folders, or hub names that are in the cache")
    parser.add_argument("--text", type=Path, required=True, help="short prompts, one a line")
    parser.add_argument("--lines", type=int, default=4, help="how many of them to take")
    parser.add_argument("--llama-cpp", type=Path, help="the folder of llama-debug and llama-completion")
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    lines = [line for line in read_lines(arguments.text) if line][: arguments.lines]
    passed = True
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= compare(arguments, name, [*lines, "\n\n  ".join(lines[:2])], Path(scratch))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
