"""Runs published models with heed and with its peers in turn, and prints their tokens a second.

    running.py shakespeare.txt val.en --llama LLAMA_CPP/bin --work FOLDER

Needs torch, transformers, ctranslate2, onnx and onnxruntime, and the models in the Hugging Face cache. The converted
models stay in the work folder. Generation is greedy, and is timed from the first new token to the last; a prompt is
timed up to the first.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple

from measure import KEEP_FREED_MEMORY, print_header, print_row, read_lines, run

SMOL, GPT2, BERT = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2", "dslim/bert-base-NER"
PEERS = "llama.cpp", "ctranslate2", "transformers", "onnxruntime"
Job = dict[str, Any]


class Row(NamedTuple):
    model: str
    prompt: int  # tokens; 0 for sentences
    streams: int
    tokens: int


ROWS = {
    "SmolLM2, one stream": Row(SMOL, 8, 1, 49),
    "SmolLM2, a prompt of 512": Row(SMOL, 512, 1, 1),
    "SmolLM2, 16 streams": Row(SMOL, 8, 16, 17),
    "SmolLM2, after 4,096 tokens": Row(SMOL, 4096, 1, 33),
    "GPT-2, one stream": Row(GPT2, 8, 1, 49),
    "GPT-2, a prompt of 512": Row(GPT2, 512, 1, 1),
    "BERT-base, 128 sentences": Row(BERT, 0, 128, 1),
}


def call(job: Job, *program: object) -> Job:
    file = Path(job["work"], "job.json")
    file.write_text(json.dumps(job))
    environment = KEEP_FREED_MEMORY if program[0] == sys.executable else None
    return json.loads(run(*program, file, environment=environment).output.splitlines()[-1])


def python_peer(name: str, job: Job) -> Job:
    return call(job, sys.executable, Path(__file__).with_name("peer_running.py"), name)


def llama_seconds(job: Job, row: Row, arguments: argparse.Namespace) -> float:
    """For float32 it has the fastest file that holds the weights: SmolLM2's have 16 bits."""
    kinds = ["q8_0"] if job["precision"] == "int8" else ["f16", "bf16"] if row.model == SMOL else ["f32"]
    return min(
        llama_file_seconds(gguf_file(row.model, kind, arguments), job["threads"], row, arguments) for kind in kinds
    )


def gguf_file(model: str, kind: str, arguments: argparse.Namespace) -> Path:
    whole, file = (Path(arguments.work, f"{Path(model).name}-{each}.gguf") for each in ("f32", kind))
    if not whole.exists():
        run(arguments.build / "tools/heed/heed", "export", "--model", model, "--output", whole)
    if not file.exists():
        run(arguments.llama / "llama-quantize", whole, file, kind)
    return file


def llama_file_seconds(model: Path, threads: int, row: Row, arguments: argparse.Namespace) -> float:
    flags = f"-t {threads} -c 5120 -npp {row.prompt} -ntg {row.tokens - 1} -npl {row.streams} --output-format jsonl"
    output = run(arguments.llama / "llama-batched-bench", "-m", model, *flags.split()).output
    # Without new tokens, their speed is printed as nan, which is not JSON.
    return float(output.split('"t_tg":' if row.tokens > 1 else '"t_pp":')[1].split(",")[0])


def seconds(program: str, job: Job, row: Row, arguments: argparse.Namespace) -> float:
    if program == "heed":
        return call(job, arguments.build / "tools/benchmark/generate")["seconds"]
    return llama_seconds(job, row, arguments) if program == "llama.cpp" else python_peer(program, job)["seconds"]


def runs(peer: str, row: Row, precision: str) -> bool:
    if peer == "transformers":
        return precision == "float32"
    return peer == "ctranslate2" or (peer == "onnxruntime") == (row.model == BERT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path, help="running text, for the prompts")
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--llama", type=Path, help="the folder of llama.cpp's programs")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--build", type=Path, default=Path("build"), help="heed's build folder")
    parser.add_argument("--rows", nargs="*", type=int, default=range(len(ROWS)), help="by number from 0")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    common = {"work": str(arguments.work), "threads": arguments.threads}
    bandwidth = call(common, arguments.build / "tools/benchmark/generate")["bandwidth"]
    print(f"{arguments.threads} threads read {bandwidth / 1e9:.1f} GB/s\n")
    print_header("Work", "Precision", "heed", *PEERS, "heed over the best")
    for name, row in (list(ROWS.items())[number] for number in arguments.rows):
        job = (
            common | row._asdict() | {"converted": str(arguments.work / Path(row.model).name), "warm_up": "A dog runs."}
        )
        source = arguments.text.read_text()[:100_000] if row.prompt else read_lines(arguments.sentences)[: row.streams]
        job |= python_peer("prepare", job | {"source": source})
        tokens = row.streams * (row.tokens - 1) or sum(map(len, job["ids"]))
        for precision in "float32", "int8":
            programs = ["heed", *(peer for peer in arguments.peers if runs(peer, row, precision))]
            job["precision"] = precision
            rounds = [
                {each: tokens / seconds(each, job, row, arguments) for each in programs}
                for _ in range(arguments.rounds)
            ]
            speeds = {each: f"{statistics.median(one[each] for one in rounds):,.0f}" for each in programs}
            ratio = statistics.median(one.pop("heed") / max(one.values(), default=float("nan")) for one in rounds)
            print_row(name, precision, *(speeds.get(each, "") for each in ("heed", *PEERS)), f"{ratio:.2f}")


if __name__ == "__main__":
    main()
