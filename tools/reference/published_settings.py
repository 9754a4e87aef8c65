"""Write tests/store/data/settings.json: changes to the tiny T5 and MarianMT, and what `transformers` then does.

    python3 tools/reference/published_settings.py

Needs torch, transformers and sentencepiece.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import transformers

DATA = Path(__file__).resolve().parents[2] / "tests/store/data"
TEXT = "two children read a book"
GENERATION: list[dict[str, Any]] = [
    {},
    {"decoder_start_token_id": 5},
    {"forced_bos_token_id": 7},
    {"forced_eos_token_id": 9},
    {"no_repeat_ngram_size": 2},
    {"repetition_penalty": 3.0},
]


def run(model: str, changes: dict[str, Any], text: str = TEXT) -> dict[str, Any]:
    """Each change is merged into the JSON file of its name. None deletes a key."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(DATA / model, Path(scratch, model)))
        files = {}
        for name, change in changes.items():
            merged = (json.loads((folder / name).read_text()) if (folder / name).exists() else {}) | change
            files[name] = json.dumps({key: value for key, value in merged.items() if value is not None})
            (folder / name).write_text(files[name])
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        source = tokenizer(text, return_tensors="pt")
        output = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).generate(**source)[0, 1:].tolist()
    return {"model": model, "files": files, "text": text, "source": source.input_ids[0].tolist(), "output": output}


def searched(model: str, settings: dict[str, Any], text: str = TEXT, **files: dict[str, Any]) -> dict[str, Any]:
    # heed never writes padding, nor rows that have no token.
    banned = [0, *range(transformers.AutoTokenizer.from_pretrained(DATA / model).vocab_size + 3, 55)]
    base = {"num_beams": 1, "max_length": 10, "suppress_tokens": banned if model == "t5" else None}
    changes = {f"{name}.json": change for name, change in files.items()}
    return run(model, changes | {"generation_config.json": base | settings}, text)


def added(*contents: str, first: int) -> dict[str, Any]:
    return {str(first + i): {"content": content, "special": False} for i, content in enumerate(contents)}


cases = []
for name in ("marian", "t5"):
    cases += [searched(name, settings) for settings in GENERATION]
    early = cases[-1]["output"][2]
    for settings in ({}, {"min_length": 6}, {"min_new_tokens": 6}):
        cases.append(searched(name, {"eos_token_id": [early, 3], "repetition_penalty": 3.0} | settings))
cases.append(searched("marian", {"suppress_tokens": [cases[0]["output"][0], 9999]}))

size = len(transformers.AutoTokenizer.from_pretrained(DATA / "t5"))
new = ["<new>", "kid", "ж"][: 55 - size]
forced = {"forced_bos_token_id": size}
cases.append(
    searched("t5", forced, "a <new> kid read ж", added_tokens={token: size + i for i, token in enumerate(new)})
)
cases.append(searched("t5", forced, "a<new>kids ж", tokenizer_config={"added_tokens_decoder": added(*new, first=size)}))
(DATA / "settings.json").write_text('{"cases": [\n' + ",\n".join(map(json.dumps, cases)) + "\n]}\n")
