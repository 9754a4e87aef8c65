#!/usr/bin/env python3
"""Compare heed's rendering of chat templates with that of `transformers`.

    ninja -C build tools/peers/tokenizer-probe
    tools/peers/chat_templates_agree.py TEMPLATE.jinja...

Each template gets a few synthetic conversations. Prints those that heed refuses, and exits 1 if any text differs.
"""

import argparse
import itertools
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
from transformers.utils.chat_template_utils import render_jinja_template

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
TURNS = [
    {"role": "system", "content": " Be brief.\n"},
    {"role": "user", "content": 'Grüße, "世界"! {{ 1 }} '},
    {"role": "assistant", "content": "<think>\nA greeting.\n</think>\n\nHello."},
    {"role": "user", "content": "\nAnd now?"},
    {"role": "assistant", "content": " Nothing. "},
]


def expected(request: dict[str, Any]) -> str | None:
    try:
        return render_jinja_template(
            [request["messages"]], chat_template=request["template"], add_generation_prompt=request["prompt"], **TOKENS
        )[0][0]
    except (jinja2.TemplateError, TypeError):
        return None


def verdict(program: str, file: Path) -> str:
    requests = [
        {"template": file.read_text(), "tokens": TOKENS, "messages": TURNS[start:end], "prompt": prompt}
        for start, end, prompt in itertools.product((0, 1), (2, 3, 4, 5), (False, True))
    ]
    replies = subprocess.check_output([program], input="".join(json.dumps(r) + "\n" for r in requests).encode())
    for request, ours in zip(requests, map(json.loads, replies.splitlines()), strict=True):
        theirs = expected(request)
        if isinstance(ours, dict) and theirs is not None:
            print(f"{file}: {ours['error']}")
            return "refused"
        if isinstance(ours, str) and ours != theirs:
            print(f"{file}:\n  heed {ours!a}\n  peer {theirs!a}")
            return "different"
    return "equal"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default="build/tools/peers/tokenizer-probe")
    parser.add_argument("templates", type=Path, nargs="+")
    options = parser.parse_args()
    counts = Counter(verdict(options.program, file) for file in options.templates)
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    return 1 if counts["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
