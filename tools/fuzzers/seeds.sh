# Makes the first inputs and the dictionary of each fuzz target from the tests' fixtures, for tools/fuzz.
# A function runs in a copy of the fixtures, and writes into the folder $seeds and the file $dictionary.
# shellcheck shell=bash disable=SC2154

# Saves standard input after a prefix, in which escapes count.
seed() { { printf '%b' "${1:-}" && cat; } >"$(mktemp "$seeds/XXXXXX")"; }
seed_fixtures() { for file; do seed "$file\n" <"$file"; done; }

words() { printf '"%s"\n' "$@" >>"$dictionary"; }
json_words() {
  words null true false '[]' '{}' '\\u0000' '\\ud800' 1e999 0.5 -1 2147483647 4294967296 9223372036854775807
  LC_ALL=C grep -ohE '"[[:alnum:]_<>/-]{2,40}"' "$@" | sort -u | sed 's/"/\\"/g; s/.*/"&"/' >>"$dictionary"
}

rows() { head -n 6 store/data/format-1/pairs.tsv | sed -E "s/(.*)\t(.*)/$1/"; }

seed_corpus() {
  rows '\1\t\2' | seed 0
  rows '\1\t\2' | seed '\x80'
  rows '\1\t\2\r' | gzip | seed 0
  rows '7\t"\1"\t"\2 ""ü"""' | tr '\n' '\r' | seed 2
  rows '"\1, ja","\2\nnein"' | seed '1A title\n\nen,de\n'
  rows '1;\1;für \2' | iconv -f utf-8 -t windows-1252 | seed '0sep=;\nid;source;target\n'
  rows '\1 ||| \2' | iconv -f utf-8 -t utf-16 | seed 0
  rows '\1|\2' | iconv -f utf-8 -t utf-16le | seed 8
  rows '\1\t犬\2' | iconv -f utf-8 -t gb18030 | seed '<'
  rows '{"source": "\1", "target": "\2\\n", "id": 3}' | seed '0```json\n# remark\n'
  rows '{"id": [1],\n "translation": {"en": "\1", "de": "\2"}},' | seed '1[\n'
  rows '| \1 | \2 \\| |' | seed '0Text\n\n| en | de |\n|---|:-:|\n'
  words 'sep=' ' ||| ' '\"\"' '```' '\x0d\x0a' '\xef\xbb\xbf' '\xff\xfe\x00\x00' '\xfe\xff' '\xe2\x80\xa8' '\xcc\x88' \
    '\xc2\xa0' '\x1f\x8b\x08' '\\u0000' '\\ud800' '\"translation\":{' null source target english german id_ note
}

seed_json() {
  { rows '{"no": 1.5, "en": "\1", "de": "\2"},' && echo '{}]}]'; } | seed '1[{"title": "a", "train": [\n'
  { rows '"\1": {"source": "\1", "target": "\2"},' && echo '"z": null}'; } | seed '0{'
  rows '{"en": "\1", "a": [{"de": "\2"}, {"de": true}]}' | seed 1
  rows '{"a": {"de": "\2"}, "translation": {"en": "\1"}}' | seed '1// remark\n'
  words '\"translation\":{' '\"en\":' '\"de\":' '\"text\":' '\"test\":[' '\\u0000' '\\ud800' null '{}' '[]'
}

seed_records() {
  rows '1,"  \1\r\n\2"' | seed '\x80id,text\n'
  rows '\1,,\2' | seed '0instruction,input,output\n'
  rows '\1, \2' | seed 8
  rows '"\1\\n\2"' | seed 0
  rows '{"a": {"de": "\2"}, "text": "\1"}' | seed 2
  rows '{"prompt": "\1", "completion": "\2"}' | seed 0
  rows '{"system": "a", "conversations": [{"from": "human", "value": "\1"}, {"from": "gpt", "value": "\2"}]},' | seed '0['
  rows '[{"role": "user", "content": [{"type": "text", "text": "\1"}]}, {"role": "assistant", "content": "\2"}]' | seed 0
  words '\"messages\":[' '\"completion\":[' '\"tool_calls\":[{}]' '\"weight\":0' '\"role\":\"tool\"' '\"text\":' null '{}' '[]'
}

seed_labelled() {
  rows '\1,a|b,1.5' | seed '0text,label,score\n'
  rows '\1\t\2\t1\t0' | seed 3
  rows '{"text": "\1", "labels": ["a", 2], "more": {"a": [null]}},' | seed '0{"data": ['
  rows '{"text": "\1", "spans": [{"start": 0, "end": 2, "label": "A"}, [3, 4, "B"]]}' | seed 0
  rows '{"tokens": ["\1", "\2"], "tags": ["B-A", "I-A"]}' | seed 0
  printf '# a = b\nx B-A\ny I-A\n\n1\tz\t_\tN\t_\t_\t_\t_\t_\t_\nw O\n' | seed 0
  rows '{"question": "\1", "context": "\2 a", "answers": {"text": ["a"], "answer_start": [3]}}' | seed 0
  rows '{"paragraphs": [{"context": "\2 a", "qas": [{"question": "\1", "answers": [{"text": "a"}]}]}]}' | seed 0
  rows '{"question": "\1", "choices": ["\2", "a"], "answer": "B"}' | seed '\x80'
  rows '{"choices": {"text": ["\1", "a"], "label": ["1", "2"]}, "answerKey": "2"}' | seed '\x80'
  rows '\1,\2,a,B' | seed '\x80question,A,B,answer\n'
  words -DOCSTART- B-A E-A sentence_good sentence_bad text_pair N/A 1,5 1e999 "['a']" '[0, 1]' null '{}' '[]'
}

xml_words() { words '<![CDATA[' ']]>' '<!--' '-->' '&amp;' '&#10;' '&a;' '<!DOCTYPE a [<!ENTITY a \"b\">]>' "$@"; }

seed_tmx() {
  for options in 0 1 2; do
    { rows '<tu><tuv lang="en-GB"><seg>\1<ph>\&lt;br<sub>a<\/sub><\/ph><\/seg><\/tuv><tuv xml:lang="de"><seg><hi>\2<\/hi><\/seg><\/tuv><\/tu>' &&
      echo '</body></tmx>'; } | seed "$options"'<?xml version="1.0"?><tmx><header srclang="en"/><body>'
  done
  xml_words '<tu>' '</tu>' '<tuv lang=\"fr\">' '</tuv>' '<seg>' '</seg>' '<ph type=\"lb\"/>'
}

seed_xliff() {
  { rows '<trans-unit><source>\1<\/source><seg-source><mrk mtype="seg" mid="1">\1<\/mrk><\/seg-source><target state="final"><mrk mtype="seg" mid="1">\2<x\/><\/mrk><\/target><\/trans-unit>' &&
    echo '</file></xliff>'; } | seed '0<xliff><file source-language="en" target-language="de">'
  { rows '<unit><segment><source><pc>\1<\/pc><\/source><target>\2<cp hex="1"\/><\/target><\/segment><\/unit>' &&
    echo '</file></xliff>'; } | seed '1<xliff srcLang="en" trgLang="de"><file>'
  xml_words ' translate=\"no\"' ' state=\"new\"' '<mrk mtype=\"seg\">' '</mrk>' '<source/>' '<target/>' '<segment/>'
}

seed_po() {
  rows '#, c-format\nmsgctxt "a"\nmsgid ""\n"\1\\n"\nmsgstr "\2\\303\\xa4"\n' |
    seed '1msgid ""\nmsgstr "Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
  rows 'msgid "\1"\nmsgid_plural "\1"\nmsgstr[0] "\2"\nmsgstr[1] "\2"\n#~ msgid "a"' | seed 0
  words '#, fuzzy' 'msgstr[2] \"' 'X-Source-Language:' '\\0' '\\x' '\\\"'
}

seed_xlsx() {
  { rows '<row><c r="B1" t="inlineStr"><is><t>\1<\/t><\/is><\/c><c t="s"><v>0<\/v><\/c><c s="1"><f\/><v>1.5<\/v><\/c><\/row>' &&
    printf '</a>\0<a><row r="3"><c t="b"><v>1</v></c></row></a>\0<sst><si><t>a_x000D_</t><rPh><t>b</t></rPh></si></sst>'; } |
    tee sheets | seed '2<a>'
  { cat sheets && printf '\0<a><numFmt numFmtId="5" formatCode="@"/><cellXfs><xf numFmtId="5"/></cellXfs></a>' &&
    printf '\0<a><sheet name="b" id="c"/></a>\0<Relationship Id="c" Type="/worksheet" Target="/xl/S1.xml"/>'; } | seed '0<a>'
  xml_words '<row>' '</row>' '<c>' '</c>' ' r=\"XFD9\"' ' t=\"e\"' '_x005F_' '_xD800_'
}

seed_safetensors() {
  local file length
  for file in store/data/{types,t5/model-00002-of-00002}.safetensors; do
    seed <"$file"
    length=$(($(od -An -tu8 -N8 "$file")))
    { head -c $((8 + length)) "$file" | tail -c +9 && printf '\0' && tail -c +$((9 + length)) "$file"; } | seed
  done
  seed '{"a":{"dtype":"F16","shape":[2,1],"data_offsets":[0,4]},"__metadata__":{"b":"c"}}\0abcd' </dev/null
  json_words --text store/data/types.safetensors
}

seed_torch() {
  cp store/data/*.bin "$seeds"
  words 'PK\x01\x02' 'PK\x03\x04' 'PK\x05\x06' 'PK\x06\x06' 'PK\x06\x07' '\xff\xff\xff\xff' 'J\xff\xff\xff\x7f' \
    '\x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f' '\x8a\x07\x00\x00\x00\x00\x00\x00\x40' _rebuild_tensor _rebuild_parameter \
    {Double,Half,BFloat16,Long,Short,Char,Bool}Storage byteorder
}

seed_gguf() {
  cp store/data/architectures/*/*.gguf store/data/gguf/*.gguf "$seeds"
  words gemma2 gemma3 gptneox olmo2 phi3 qwen3 smollm3 gpt2 yarn .bias rope_freqs.weight general.alignment split.count \
    '\xff\xff\xff\xff\xff\xff\xff\x7f' '\x00\x00\x00\x80'
}

seed_config() {
  local files=(store/data/{format-1/model,marian,t5,t5-gated}/config.json store/data/{marian,t5}/generation_config.json
    store/data/t5/model.safetensors.index.json store/data/format-1/model/settings.json store/data/architectures/*/config.json
    store/data/format-3/*/config.json store/data/fine-tuning/*/adapter_config.json)
  seed_fixtures "${files[@]}"
  json_words "${files[@]}"
}

seed_tokenizer() {
  rm tokenize/expected/t5/spiece.model # It would be read in place of tokenizer.json.
  seed_fixtures store/data/format-1/model/bpe.spm store/data/t5/spiece.model tokenize/expected/word/spacing.tsv \
    store/data/marian/{source.spm,vocab.json,tokenizer_config.json} tokenize/expected/*/tokenizer*.json
  json_words tokenize/expected/*/tokenizer*.json store/data/marian/tokenizer_config.json
  words '\"normalizer\":{\"precompiled_charsmap\":\"AAQAAA==\"},' '\x18\x04' '\x18\x05' '\x18\x06' '\x98\x02\x01' '<0x41>'
}

seed_pipeline() {
  local files=(tokenize/expected/pipelines/*/tokenizer.json tokenize/expected/t5/tokenizer.json)
  for file in "${files[@]}"; do seed ' The  cat <mask> [X] Gru\xcc\x88ße\n犬 12\x00' <"$file"; done
  json_words "${files[@]}"
  words Punctuation CharDelimiterSplit MergedWithNext MergedWithPrevious Contiguous Removed first never
}

seed_chat() {
  sed -n 's/^"template": "\(.*\)",$/\1/p' tokenize/expected/chat.json | while read -r line; do seed "${line//\\\"/\"}" </dev/null; done
  words '{{' '}}' '{%-' '-%}' '{#' '#}' ' if ' ' else ' ' in ' ' is ' ' not ' '{% endif %}' '{% endfor %}' '[::-1]' 99999
}

seed_cache() {
  tokens() { printf '%b' "$(printf '\\x%02x\\0\\0\\0' "$@")"; }
  counts() { for count; do tokens "$count" 0; done; }
  counts 0 0 0 0 0 | seed +
  { tokens 99 0 49 0 && counts 0 2 4 1 4 0 0; } | seed +
  { tokens 5 6 0 7 0 8 0 9 0 0 && counts 0 3 5 7 9 2 9 1 3; } | seed +
  counts 7 0 0 0 0 0 0 | seed heedtok1
  words '\xff\xff\xff\xff\xff\xff\xff\xff' '\x00\x00\x00\x00\x00\x00\x00\x80' '\x01\x00\x00\x00\x00\x00\x00\x10'
}

seed_document() {
  printf '%s\n' '  - Dr. Lee paid 1,284.50. <p>See <a href="x">the <b>“red”</b> car</a> 😍 at www.a.org/b!' 'X1 a, b.' | seed
  printf '%s\n' '1. **DO** NOT [OPEN](a_(b)) `c` {d} %1$s &amp; Łódź | 你好。「走！」 a@b.org' 'X2-c X1 X1 5' | seed
  words '<b>' '</b>' '<i>' '</i>' '<br/>' '<code>' '</code>' '<!--' '-->' '](' '://' '{{' '}}' '%(' '&nbsp;' 'X1' '. ' \
    ' A ' ' z. B. ' '\xef\xb7\x90' '\xef\xb7\x92' '\xe2\x80\x99' '\xe3\x80\x82' '\xc2\xbb' '\xcc\x81' '\xe2\x80\x8d'
}
