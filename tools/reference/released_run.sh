#!/bin/bash
# Writes a paused run of a tiny language model on synthetic text, and what that heed logs and scores if it goes on.
# Usage: released_run.sh HEED FOLDER
set -euo pipefail
heed=$(realpath "$1")
folder=$(realpath -m "$2")
mkdir -p /tmp/format-2-bpe "$folder/expected"
cd /tmp/format-2-bpe

animals=(cat dog owl fox hare)
verbs=(sees follows hears)
for i in $(seq 60); do
  printf '{"text": "the %s %s %d %ss.\\nthe %s sleeps."}\n' \
    "${animals[i % 5]}" "${verbs[i % 3]}" "$i" "${animals[i / 5 % 5]}" "${animals[i / 2 % 5]}"
done >text.jsonl

train() {
  "$heed" train --text text.jsonl --tokenizer bpe --vocab-size 280 --layers 2 --width 16 --heads 2 --kv-heads 1 \
    --feed-forward 16 --context 16 --batch-tokens 64 --steps 24 --warmup 4 --dropout 0.1 --average 4 --valid-every 6 \
    --precision float32 --threads 1 "$@"
}
train --out "$folder/model" --pause-at 12
train --out whole
"$heed" score --model "$folder/model" --format json "the owl sees 3 cats" >"$folder/expected/score.json"
cp whole/log.jsonl "$folder/expected/"
cp text.jsonl "$folder/"
rm -r "$folder/model/curves.svg" /tmp/format-2-bpe
