// The limits of docs/limits.md, met by the real binary with little memory and little CPU time.
#include "saved.hpp"
#include "store/fixtures.hpp"
#include "tokenize/piece_bytes.hpp"
#include "training_run.hpp"

using namespace heed::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

constexpr std::size_t mebibyte = 1 << 20;
const std::string small_model = fixture("format-1/model");

/// The CPU time is no measurement: it ends a run that would take minutes.
Outcome run_capped(const Words& words) {
  return run_heed(words + Words{"--threads=1"}, "", under_limits("ulimit -v 262144 && ulimit -t 10"));
}

void check_refused(const Words& words, const std::string& message, int status = 1) {
  const Outcome outcome = run_capped(words);
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, ContainsSubstring(message));
}

struct Corpus : Scratch {
  Words train(const std::string& bytes) const {
    return {"train", "--data", write("data", bytes), "--out", *this / "model"};
  }
};

struct Folder : FixtureCopy {
  explicit Folder(const std::string& name = "marian") : FixtureCopy(name) {}
  Words translate() const { return {"translate", "--model", folder(), "a"}; }
  Words with(const std::string& file, const std::string& bytes) const {
    write(file, bytes);
    return translate();
  }
  /// Makes a file a gibibyte long, without writing to the disk.
  Words with_huge(const std::string& file) const {
    fs::resize_file(path() / file, 1024 * mebibyte);
    return translate();
  }
};

}  // namespace

TEST_CASE("the caps leave room for ordinary work", "[capped]") {
  CHECK(run_capped({"translate", "--model", small_model, "one two"}).out == "eins zwei\n");
}

TEST_CASE("under a low cap on memory heed runs or says why not", "[capped]") {
  const std::string cap = GENERATE("70000", "100000", "150000", "200000");
  for (const Words& words : {Words{"translate"}, Words{"translate", "--document", "one <b>two</b>"},
                             Words{"attend", "--weights=rollout", "one two six ten one"}}) {
    const Outcome outcome = run_heed(words + Words{"--model", small_model, "one two"}, "",
                                     under_limits("ulimit -t 10 && ulimit -v " + cap));
    INFO(cap << " " << words[0] << ": " << outcome.err);
    CHECK((outcome.status == 0 || outcome.status == 1 || outcome.status == 127));  // the last is the loader's
    CHECK((outcome.status == 0 ? !outcome.out.empty() : !outcome.err.empty()));
  }
}

TEST_CASE_METHOD(Corpus, "a line or a row past its limit is refused", "[capped]") {
  const std::string file = write("endless", "one\n" + std::string(mebibyte, 'a'));
  fs::resize_file(file, 1024 * mebibyte);
  check_refused({"translate", "--model", small_model, "--input", file}, "endless:2: the line is longer than 16 MiB");

  const std::string rows = repeated("a b,c d\n", 300);
  check_refused(train(rows + repeated("a,", 20'000)), "data:301: the row has more than 20,000 cells");
  check_refused(train(rows + "a,\"b" + repeated("\nc", 1000) + '"'), "data:301: a quote opens here");
  // No line and no cell is too long here, but the row has 300 MiB.
  const std::string wide = gzipped("\",\"" + std::string(mebibyte, 'c') + '\n');
  check_refused(train(gzipped(rows + "a,\"b\n") + repeated(wide, 300)), "data:301: a quote opens here");
}

TEST_CASE_METHOD(Corpus, "a JSON record past its limits is refused", "[capped]") {
  const std::string start = R"({"en": )";
  check_refused(train(start + std::string(8 * mebibyte, '[')), "data:1: the JSON is nested more than 64 deep");
  check_refused(train(start + '"' + std::string(17 * mebibyte, 'a')), "does not end within 16 MiB");
  check_refused(train(start + R"("a", "b": [)" + repeated(R"({"de": "c"},)", 100'001)) + Words{"--columns=en,de"},
                "data:1: this record has more than 100,000 texts");
}

TEST_CASE_METHOD(Corpus, "XML and PO past their limits are refused", "[capped]") {
  const std::string unit = "<tmx><body><tu>";
  check_refused(train(unit + repeated("<a>", 300)), "data:1: the XML is nested more than 256 deep");
  check_refused(train(unit + "<a b='" + std::string(2 * mebibyte, 'c')), "a tag or a comment is longer than 1 MiB");
  check_refused(train(unit + repeated("<tuv/>", 1001)), "more than 1,000 variants");
  check_refused(train(unit + "<tuv><seg>" + std::string(17 * mebibyte, 'a')), "more than 16 MiB of text");
  check_refused(train("msgid \"\"\n" + repeated('"' + std::string(mebibyte, 'a') + "\"\n", 17)), "longer than 16 MiB");
}

TEST_CASE_METHOD(Corpus, "gzip data that unpacks to gibibytes is refused", "[capped]") {
  const std::string line = GENERATE("\n", "a\tb\n");
  const std::string bomb = repeated(gzipped(repeated(line, 4 * mebibyte / line.size()), 9), 1024);
  check_refused(train(bomb), "unpacks to over 250 times its size");
  check_refused({"eval", "--hypothesis", *this / "data", "--reference", *this / "data"}, "unpacks to over 250 times");
}

TEST_CASE_METHOD(Corpus, "odd text within the limits takes little time and memory", "[capped]") {
  const std::string marks = write("marks", 'a' + repeated("\u0301\u0323", 200'000));
  CHECK(run_capped({"eval", "--hypothesis", marks, "--reference", marks}).status == 0);

  const std::string ragged = repeated("a b\tc d\n", 101) + repeated(std::string(19'000, '\t') + "e\n", 99);
  check_refused(train(ragged) + Words{"--columns=en,de"}, "there is no column 'en'");

  // Each of these rows opens a quote that takes in the long line.
  const std::string open = repeated("a\",\"b\n", 150) + std::string(2 * mebibyte, 'c') + '\n';
  check_refused(train(open), "data:1: a quote opens here");
}

TEST_CASE_METHOD(Corpus, "too many tokens are refused", "[capped]") {
  const std::string line = write("line", repeated("one ", 100'000));
  check_refused({"score", "--model", small_model, "--source", line, "--target", line}, "the limit is 4096");
  check_refused({"attend", "--model", small_model, "--input", line}, "the limit is 1024");
  check_refused({"translate", "--model", small_model, "--max-length=4097", "one"}, "4096", 2);
  check_refused({"translate", "--model", small_model, "--beam=1001", "one"}, "1000", 2);
  check_refused(train("a\tb\n") + Words{"--max-length=4097"}, "4096", 2);
}

TEST_CASE_METHOD(Corpus, "a line of megabytes is refused before it is tokenized", "[capped]") {
  const std::string huge = write("huge", repeated("one two ", 1'900'000));
  const std::string small = write("small", "one");
  const std::string message = " has 15200000 bytes, and the limit is ";
  check_refused({"score", "--model", small_model, "--source", small, "--target", huge}, "target" + message + "4096");
  check_refused({"attend", "--model", small_model, "--input", huge}, "source" + message + "1024");
  check_refused({"align", "--model", small_model, "--source", huge, "--target", small}, message + "1024", 0);
}

TEST_CASE_METHOD(Corpus, "a document of unclosed or deeply nested markup takes little time and memory", "[capped]") {
  const std::string unit = GENERATE("<b>", "<a x='", "{", "[", "`` ", "<!--", "a,", "%(", "](", ". ", "- ", "1.");
  const std::string file = write("odd", "one " + repeated(unit, 100'000 / unit.size()) + " two");
  CHECK(run_capped({"translate", "--model", small_model, "--document", "--beam=1", "--max-length=4", "--input", file})
            .status == 0);
}

TEST_CASE_METHOD(Corpus, "one layer of a long sentence takes the memory of that layer", "[capped]") {
  // All of this model's maps of 1,000 tokens would take 576 MB, and one layer's take 16 MB.
  const NumeralText text = numeral_text(20, 1);
  const std::string model = *this / "deep";
  REQUIRE(
      run_heed({"train", "--source", write("a.en", text.source), "--target", write("a.de", text.target), "--out", model,
                "--tokenizer=word", "--layers=12", "--heads=4", "--width=16", "--feed-forward=16", "--steps=1"})
          .status == 0);
  const std::string source = write("source", repeated("one two ", 500)),
                    target = write("target", repeated("eins zwei ", 500));
  CHECK_THAT(
      run_capped({"attend", "--model", model, "--input", source, "--target-file", target, "--layer=7", "--head=1"}).out,
      ContainsSubstring("layer 7, head 1"));
  CHECK_THAT(run_capped({"align", "--model", model, "--source", source, "--target", target, "--layer=7"}).out,
             ContainsSubstring("-999"));
}

TEST_CASE("a model that is too large, or larger than its weights, is refused", "[capped]") {
  const auto check = [](const std::string& old, const std::string& fresh, const std::string& message) {
    const Folder model("format-1/model");
    model.edit("config.json", old, fresh);
    check_refused(model.translate(), message);
  };
  check("\"width\": 16", "\"width\": 32770", "config.json: the width is 32770, and must be from 2 to 32768");
  check("\"encoder_layers\": 1", "\"encoder_layers\": 257", "must be from 1 to 256");
  check("\"source_vocabulary\": 87", "\"source_vocabulary\": 4000001", "must be from 1 to 4000000");
  check("\"width\": 16", "\"width\": 32768", "but config.json calls for [87, 32768]");
}

TEST_CASE_METHOD(Folder, "a model's JSON past its limits is refused", "[capped]") {
  const std::string deep = "{\"a\":" + std::string(8 * mebibyte, '[');
  const std::string many = "{\"a\":[" + repeated("{},", 4'000'000);
  const std::string file = GENERATE("config.json", "generation_config.json", "tokenizer_config.json", "vocab.json");
  check_refused(with(file, deep), file + ": the JSON is nested more than 32");
  check_refused(with(file, many), file + ": the JSON holds more than");
  check_refused(with_huge(file), file + ": the file has 1073741824 bytes, and the limit is");
}

TEST_CASE("a tokenizer past its limits is refused", "[capped]") {
  check_refused(Folder().with("source.spm", repeated(proto_piece("a"), 4'000'001)), "more than 4000000 tokens");
  check_refused(Folder().with("source.spm", proto_piece("<unk>", 2) + proto_piece(std::string(mebibyte, 'a'))),
                "source.spm: a piece is longer than 4096 bytes");
  check_refused(Folder("format-1/model").with_huge("bpe.spm"), "and the limit is 268435456");
  const Folder t5("t5");
  fs::remove(t5.path() / "spiece.model");
  check_refused(t5.with("tokenizer.json", std::string(32 * mebibyte, '[')), "nested more than 32");
  check_refused(t5.with("tokenizer.json", '[' + repeated("1,", 16'000'000)), "more than 16000000 values");
}

TEST_CASE("a file of weights past its limits is refused", "[capped]") {
  check_refused(Folder().with("model.safetensors", safetensors_bytes('{' + std::string(16 * mebibyte, ' '))),
                "longer than the limit");
  check_refused(
      Folder().with("model.safetensors", safetensors_bytes(R"({"a":{"dtype":"F32","data_offsets":[0,0],"shape":[)" +
                                                           repeated("0,", 32) + "0]}}")),
      "more than 32 axes");

  const Folder legacy("marian-legacy");
  check_refused(legacy.with("pytorch_model.bin", "\x80\x02" + std::string(8 * mebibyte, '}')),
                "more than 1000000 instructions");
  // A thousand names for one tensor of 2^20 bytes.
  const std::string size = "J\0\0\x10\0"s;
  std::string file = repeated("\x80\x02N.", 3) +
                     "}(U\1wctorch._utils\n_rebuild_tensor\n((Nctorch\nByteStorage\nU\1ktQK\0("s + size + "t(K\1ttRq\1";
  for (int name = 1000; name < 2000; ++name) file += "U\4" + std::to_string(name) + "h\1";
  file += "u.(U\1kt." + eight_bytes(mebibyte) + std::string(mebibyte, '\0');
  check_refused(legacy.with("pytorch_model.bin", file), "the tensors share storage");
}

TEST_CASE_METHOD(Corpus, "a settings file past its limits is refused", "[capped]") {
  const Words call = train("a\tb\n") + Words{"--config", write("run.json", std::string(mebibyte, '['))};
  check_refused(call, "run.json: a setting is a string", 2);
  fs::resize_file(path() / "run.json", 1024 * mebibyte);
  check_refused(call, "run.json: the file has 1073741824 bytes, and the limit is 1048576");
}

TEST_CASE("a checkpoint's JSON past its limits is refused", "[capped]") {
  const Folder run("format-1/model");
  const std::string header = R"({"__metadata__": {"checkpoint_version": "1", "settings": "{}", "digests": ")" +
                             std::string(8 * mebibyte, '[') + R"("}})";
  run.write("checkpoint/state.safetensors", safetensors_bytes(header));
  check_refused({"train", "--out", run.folder(), "--resume"}, "state.safetensors: the JSON is nested more than 32");
}
