#!/usr/bin/env bash
# Writes tests/data/packed with the programs that people use.
set -euo pipefail
cd "$(dirname "$0")/../../tests/data/packed"
rm -rf ./*
mkdir data
printf 'A dog runs.\tEin Hund läuft.\nYes, it does.\tJa, das tut er.\nGood night.\tGute Nacht.\n' | tee pairs.tsv >data/sätze.tsv
echo 'About these data' | tee data/._sätze.tsv >README
for packer in xz bzip2 zstd; do
  $packer -c pairs.tsv >pairs.$packer
  $packer -c </dev/null >empty.$packer
done
tar=(tar --owner=0 --group=0 --mtime=2020-01-01 --blocking-factor=1 -c)
"${tar[@]}" data >pairs.tar
"${tar[@]}" --format=pax --xz data >pairs.tar.xz
"${tar[@]}" --gzip README pairs.tsv >several.tar.gz
zip -qrX pairs.zip data
zip -qX several.zip README pairs.tsv
rm -r data README
