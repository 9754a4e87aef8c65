"""Write tests/store/data/fine-tuning: adapters and settings for the tiny models, with what the Python libraries give.

    python3 tools/reference/fine_tuning.py

Needs torch, transformers, peft, sentence-transformers, scikit-learn, scipy and pyarrow.
"""

import json
import os
import random
import shutil
import tempfile
from pathlib import Path
from typing import Any

import peft
import pyarrow
import pyarrow.parquet
import scipy.stats
import sklearn.metrics
import torch
import transformers
from sentence_transformers import SentenceTransformer

# The adapters name their base models from here, where the tests run.
os.chdir(Path(__file__).resolve().parents[2] / "tests")
MODELS = Path("store/data/architectures")
OUT = Path("store/data/fine-tuning")
TEXTS = ["two children read a book", "ein hund", "the green field and the three old cats drink coffee"]


def adapter(name: str, loader: Any, **settings: Any) -> list[float]:
    """The logits for the first text, at the last position or of its classes."""
    torch.manual_seed(1)
    config = peft.LoraConfig(r=2, lora_alpha=3, init_lora_weights=False, **settings)
    model = peft.get_peft_model(loader.from_pretrained(MODELS / name), config).eval()
    for key, weight in model.named_parameters():
        if "modules_to_save" in key:
            weight.data += torch.randn_like(weight)
    model.save_pretrained(OUT / name)
    (OUT / name / "README.md").unlink()
    ids = transformers.AutoTokenizer.from_pretrained(MODELS / name)(TEXTS[0], return_tensors="pt").input_ids
    return model(input_ids=ids).logits.flatten(0, -2)[-1].tolist()


def embeddings(pooling: dict[str, Any], normalize: bool, **general: Any) -> dict[str, Any]:
    kinds = ["Transformer", "Pooling", "Normalize"][: 2 + normalize]
    files = {
        "modules.json": [
            {
                "idx": i,
                "name": str(i),
                "path": f"{i}_{kind}" if i else "",
                "type": f"sentence_transformers.models.{kind}",
            }
            for i, kind in enumerate(kinds)
        ],
        "sentence_bert_config.json": {"max_seq_length": 24},
        "config_sentence_transformers.json": general,
        "1_Pooling/config.json": {"word_embedding_dimension": 8, **pooling},
    }
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(MODELS / "bert-bare", folder, dirs_exist_ok=True)
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(json.dumps(content))
        model = SentenceTransformer(folder)
        return {"files": files, "any": model.encode(TEXTS).tolist(), "query": model.encode_query(TEXTS).tolist()}


def entities() -> dict[str, Any]:
    model = transformers.AutoModelForTokenClassification.from_pretrained(MODELS / "bert-tokens")
    words = transformers.AutoTokenizer.from_pretrained(MODELS / "bert-tokens")
    # Random weights give nearly every token one class, unless a bias evens them out.
    model.classifier.bias.data -= model(**words(TEXTS[2], return_tensors="pt")).logits[0].mean(0).detach()
    model.config.id2label = dict(enumerate(["I-X", "B-X", "O"]))
    found = transformers.pipeline("ner", model, tokenizer=words, aggregation_strategy="first")(TEXTS)
    spans = [[[each["start"], each["end"], float(each["score"])] for each in own] for own in found]
    return {"labels": list(model.config.id2label.values()), "bias": model.classifier.bias.tolist(), "spans": spans}


def choices() -> dict[str, Any]:
    model = transformers.AutoModelForCausalLM.from_pretrained(MODELS / "qwen3")
    words = transformers.AutoTokenizer.from_pretrained(MODELS / "qwen3")
    context, endings, scores = "two children", [" read a book", " read a bus", " drink coffee"], []
    for ending in endings:
        start, ids = len(words(context).input_ids), words(context + ending, return_tensors="pt").input_ids[0]
        each = model(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])
        scores.append(each[start - 1 :].sum().item())
    return {"context": context, "choices": endings, "scores": scores}


def metrics() -> dict[str, Any]:
    random.seed(1)
    given = [random.randrange(4) for _ in range(40)]
    predicted = [label if random.random() < 0.6 else random.randrange(5) for label in given]
    return {
        "given": given,
        "predicted": predicted,
        "macro_f1": 100 * sklearn.metrics.f1_score(given, predicted, average="macro"),
        "spearman": scipy.stats.spearmanr(given, predicted).statistic,
        "pearson": scipy.stats.pearsonr(given, predicted).statistic,
    }


def write_parquet() -> None:
    """As `datasets` writes it, with the names of the classes in its metadata."""
    rows = [
        {
            "text": text,
            "label": i % 2,
            "messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "a book"}],
        }
        for i, text in enumerate(TEXTS)
    ]
    notes = {"info": {"features": {"label": {"names": ["low", "high"], "_type": "ClassLabel"}}}}
    table = pyarrow.Table.from_pylist(rows).replace_schema_metadata({"huggingface": json.dumps(notes)})
    pyarrow.parquet.write_table(table, OUT / "rows.parquet", row_group_size=2)


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    causal, classifier = transformers.AutoModelForCausalLM, transformers.AutoModelForSequenceClassification
    prompts = {"query": "ein ", "other": "the "}
    expected = {
        "texts": TEXTS,
        "adapters": {
            "gpt2": adapter("gpt2", causal, target_modules=["c_attn", "c_fc"], fan_in_fan_out=True),
            "qwen3": adapter("qwen3", causal, target_modules=["q_proj", "v_proj", "down_proj"], use_rslora=True),
            "bert-text": adapter("bert-text", classifier, task_type="SEQ_CLS"),
        },
        "embeddings": [
            embeddings({"pooling_mode_mean_tokens": True}, True),
            embeddings({"pooling_mode": "cls"}, False, prompts=prompts),
            embeddings({"pooling_mode": "lasttoken"}, False),
            embeddings({"pooling_mode": "weightedmean", "include_prompt": False}, False, prompts=prompts),
            embeddings({"pooling_mode": "mean_sqrt_len_tokens"}, False, prompts=prompts, default_prompt_name="other"),
        ],
        "entities": entities(),
        "choices": choices(),
        "metrics": metrics(),
    }
    rounded = json.loads(json.dumps(expected), parse_float=lambda text: round(float(text), 6))
    (OUT / "expected.json").write_text(json.dumps(rounded) + "\n")
    write_parquet()
