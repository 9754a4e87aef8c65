"""The peers' side of translation.py. Their text is cut into pieces and joined again outside the timing."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]
Sentences = list[list[str]]
Translate = Callable[[Sentences], Sentences]


def prepare(job: Job) -> Job:
    import ctranslate2
    import transformers

    for precision in "float32", "int8":
        converter = ctranslate2.converters.TransformersConverter(job["exported"])
        converter.convert(f"{job['converted']}-{precision}", quantization=precision)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(job["exported"])
    return {"pieces": [tokenizer.convert_ids_to_tokens(tokenizer.encode(line)) for line in job["sources"]]}


def measure(job: Job, load: Callable[[], Translate]) -> Job:
    start = time.perf_counter()
    translate = load()
    loaded = time.perf_counter()
    found = translate(job["pieces"])
    done = time.perf_counter()
    for pieces in job["pieces"][: job["singles"]]:
        translate([pieces])
    latency = (time.perf_counter() - done) / max(1, job["singles"])
    texts = ["".join(pieces).replace("▁", " ").strip() for pieces in found]
    tokens = sum(len(pieces) + 1 for pieces in found)
    return {"load": loaded - start, "seconds": done - loaded, "latency": latency, "texts": texts, "tokens": tokens}


def with_ctranslate2(job: Job) -> Job:
    # Its converters would import these, and they would count as its memory.
    for name in "torch", "transformers":
        sys.modules[name] = None  # type: ignore[assignment]
    import ctranslate2

    def load() -> Translate:
        threads = {"inter_threads": job["workers"], "intra_threads": job["threads"] // job["workers"]}
        translator = ctranslate2.Translator(f"{job['converted']}-{job['precision']}", **threads)
        options = {"beam_size": job["beam"], "max_batch_size": job["batch"], "max_decoding_length": job["max_length"]}
        return lambda batch: [result.hypotheses[0] for result in translator.translate_batch(batch, **options)]

    return measure(job, load) | {"name": f"CTranslate2 {ctranslate2.__version__}"}


def with_transformers(job: Job) -> Job:
    import torch
    import transformers

    torch.set_num_threads(job["threads"])
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(job["exported"])
    options = {"num_beams": job["beam"], "max_new_tokens": job["max_length"], "early_stopping": job["beam"] > 1}

    def load() -> Translate:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job["exported"], dtype=torch.float32)

        def translate(sentences: Sentences) -> Sentences:
            order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
            found: Sentences = [[] for _ in sentences]
            for first in range(0, len(order), job["batch"]):
                batch = order[first : first + job["batch"]]
                ids = {"input_ids": [tokenizer.convert_tokens_to_ids(sentences[i]) for i in batch]}
                rows = model.generate(**tokenizer.pad(ids, return_tensors="pt"), **options).tolist()
                for i, row in zip(batch, rows, strict=True):
                    found[i] = tokenizer.convert_ids_to_tokens(row, skip_special_tokens=True)
            return found

        return translate

    return measure(job, load) | {"name": f"transformers {transformers.__version__}"}


if __name__ == "__main__":
    task = {"prepare": prepare, "ctranslate2": with_ctranslate2, "transformers": with_transformers}[sys.argv[1]]
    print(json.dumps(task(json.loads(Path(sys.argv[2]).read_text()))))
