"""The Python peers' side of running.py. Their text is cut into tokens outside the timing, and heed's inside."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]
Rows = list[list[int]]
BATCH = 32


def export_onnx(job: Job) -> None:
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model = transformers.AutoModelForTokenClassification.from_pretrained(job["model"], attn_implementation="eager")
    names, file = ["input_ids", "attention_mask"], job["converted"] + "-float32.onnx"
    example = torch.ones(2, 9, dtype=torch.long), torch.tril(torch.ones(2, 9, dtype=torch.long), 7)
    axes = {name: {0: "batch", 1: "seq"} for name in names}
    torch.onnx.export(model, example, file, input_names=names, dynamic_axes=axes, dynamo=False)
    optimize_model(file, "bert").save_model_to_file(file)
    quantize_dynamic(file, job["converted"] + "-int8.onnx", extra_options={"DefaultTensorType": 1})


def prepare(job: Job) -> Job:
    import tokenizers
    import transformers

    if not Path(job["converted"] + "-ct2").exists():
        from ctranslate2.converters import TransformersConverter

        if not job["prompt"]:
            export_onnx(job)
        TransformersConverter(job["model"]).convert(job["converted"] + "-ct2", quantization="float32")
    tokenizer: tokenizers.Tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"]).backend_tokenizer
    texts, length = job["source"], job["prompt"]
    if length:
        ids = tokenizer.encode(texts).ids
        texts = [tokenizer.decode(ids[i * length : (i + 1) * length]) for i in range(job["streams"])]
    encodings = sorted(tokenizer.encode_batch(texts), key=len)
    return {"texts": texts, "ids": [one.ids for one in encodings], "pieces": [one.tokens for one in encodings]}


def timed(job: Job, rows: list[Any], work: Callable[[list[Any], int, Callable[..., bool]], object]) -> Job:
    """`work` gets some rows, the number of new tokens, and a function to call at each."""
    moments: list[float] = []

    def note(*_: object, **__: object) -> bool:
        moments.append(time.perf_counter())
        return False

    work([rows[0][:8]], 2, lambda *_, **__: False)
    start = time.perf_counter()
    for first in range(0, len(rows), BATCH):
        work(rows[first : first + BATCH], job["tokens"], note)
    return {"seconds": time.perf_counter() - (moments[0] if job["tokens"] > 1 else start)}


def padded(rows: Rows, before: bool) -> dict[str, Any]:
    import numpy

    def fill(row: list[int]) -> list[int]:
        padding = [0] * (max(map(len, rows)) - len(row))
        return padding + row if before else row + padding

    masks = [fill([1] * len(row)) for row in rows]
    return {"input_ids": numpy.array([fill(row) for row in rows]), "attention_mask": numpy.array(masks)}


def with_ctranslate2(job: Job) -> Job:
    for name in "torch", "transformers":
        sys.modules[name] = None  # type: ignore[assignment]
    import ctranslate2

    kind = ctranslate2.Generator if job["prompt"] else ctranslate2.Encoder
    model = kind(job["converted"] + "-ct2", compute_type=job["precision"], intra_threads=job["threads"])

    def work(rows: list[list[str]], count: int, note: Callable[..., bool]) -> object:
        if not job["prompt"]:
            return model.forward_batch(rows)
        return model.generate_batch(
            rows, max_length=count, min_length=count, include_prompt_in_result=False, callback=note
        )

    return timed(job, job["pieces"], work)


def with_transformers(job: Job) -> Job:
    import torch
    import transformers

    torch.set_num_threads(job["threads"])
    kind = transformers.AutoModelForCausalLM if job["prompt"] else transformers.AutoModelForTokenClassification
    model = kind.from_pretrained(job["model"], dtype=torch.float32)

    @torch.inference_mode()
    def work(rows: Rows, count: int, note: Callable[..., bool]) -> object:
        inputs = {name: torch.from_numpy(array) for name, array in padded(rows, job["prompt"] > 0).items()}
        if not job["prompt"]:
            return model(**inputs)
        lengths = {"max_new_tokens": count, "min_new_tokens": count}
        return model.generate(**inputs, **lengths, do_sample=False, pad_token_id=0, stopping_criteria=[note])

    return timed(job, job["ids"], work)


def with_onnxruntime(job: Job) -> Job:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    session = onnxruntime.InferenceSession(f"{job['converted']}-{job['precision']}.onnx", options)
    return timed(job, job["ids"], lambda rows, *_: session.run(None, padded(rows, False)))


if __name__ == "__main__":
    task = prepare if sys.argv[1] == "prepare" else globals()["with_" + sys.argv[1]]
    print(json.dumps(task(json.loads(Path(sys.argv[2]).read_text()))))
