"""Write tests/inference/data/decoding.json: what `transformers` generates from tiny decoders, by beam and with bans.

    python3 tools/reference/decoding.py

Needs torch and transformers.
"""

import json
from pathlib import Path
from typing import Any

import transformers

TESTS = Path(__file__).resolve().parents[2] / "tests"
PROMPT = "two children read a book"
LENGTH = 12
SETTINGS: list[dict[str, Any]] = [
    {"num_beams": 4, "num_return_sequences": 3},
    {"num_beams": 3, "no_repeat_ngram_size": 2},
    {"num_beams": 3, "repetition_penalty": 1.5},
    {"num_beams": 40, "num_return_sequences": 2, "no_repeat_ngram_size": 1},
    {"no_repeat_ngram_size": 2},
    {"repetition_penalty": 3.0},
]


def run(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """No output may end early, since `transformers` would then refill its beam, where heed narrows it."""
    folder = TESTS / "store/data/architectures" / name
    prompt = transformers.AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt").input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    outputs = model.generate(prompt, do_sample=False, max_new_tokens=LENGTH, min_new_tokens=LENGTH, **settings)
    return {"model": name, **settings, "outputs": outputs[:, prompt.shape[1] :].tolist()}


if __name__ == "__main__":
    cases = [json.dumps(run(name, settings)) for name in ["gpt2", "qwen3"] for settings in SETTINGS]
    text = f'{{"prompt": "{PROMPT}", "length": {LENGTH}, "cases": [\n' + ",\n".join(cases) + "\n]}\n"
    (TESTS / "inference/data/decoding.json").write_text(text)
