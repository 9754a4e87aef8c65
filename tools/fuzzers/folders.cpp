#include <map>
#include <numeric>

#include "model/summary.hpp"
#include "store/model_folder.hpp"
#include "support/files.hpp"
#include "support/utf8.hpp"
#include "targets.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/settings/choices.hpp"

namespace heed::fuzz {
namespace {

namespace fs = std::filesystem;
using Fixtures = std::map<std::string, std::string, std::less<>>;

Fixtures read_fixtures() {
  Fixtures fixtures;
  for (const char* folder : {"store", "tokenize"}) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) fixtures[entry.path()] = MappedFile(entry.path()).bytes();
    }
  }
  return fixtures;
}

/// Calls `open(file)` while the fixture that the input names is replaced.
void with_replaced_fixture(std::string_view input, void (*open)(const fs::path&)) {
  static const Fixtures fixtures = read_fixtures();
  const std::size_t end = input.find('\n');
  const auto fixture = fixtures.find(input.substr(0, end));
  if (end == std::string_view::npos || fixture == fixtures.end()) return;
  struct Restorer {
    const Fixtures::value_type& original;
    ~Restorer() { put(original.first, original.second); }
  } const restorer{*fixture};
  put(fixture->first, input.substr(end + 1));
  open(fixture->first);
}

void use(const PipelineTokenizer& tokenizer) {
  const auto exists = [&](Token token) { return token >= 0 && token < tokenizer.size(); };
  const bool may_lack = tokenizer.sentencepiece_model().empty() && tokenizer.kind() >= TokenizerKind::t5;
  for (const Token token : {tokenizer.special().end, tokenizer.special().unknown})
    require(exists(token) || (may_lack && token == -1), "the special tokens exist");
  const Tokens tokens = tokenizer.encode(">>de<< The dog's \"Gru\u0308ße\", 3.5 mmm <extra_id_1> </s>\u00A0犬 🐕");
  for (const Token token : tokens) require(exists(token), "tokens lie in the vocabulary");
  tokenizer.decode(tokens);
  Tokens all(std::min(tokenizer.size(), 100) + 2);
  std::iota(all.begin(), all.end(), -1);
  tokenizer.decode(all);
  tokenizer.files("");
}

}  // namespace

void config(std::string_view input) {
  with_replaced_fixture(input, [](const fs::path& file) {
    if (file.filename() == "settings.json") {
      const std::string written = Choices::from_json(MappedFile(file).bytes(), file.string()).to_json();
      require(!written.empty(), "settings that were read can be written");
      return;
    }
    const StoredModel model = open_model(file.parent_path().string());
    for (const ParameterShape& parameter : summarize(model.config).parameters) {
      const auto found = model.weights.find(parameter.name);
      require(found != model.weights.end() && found->second.shape == parameter.shape, "the weights fit the model");
      found->second.read();
    }
    for (const Token token : model.generation.suppressed) {
      require(token >= 0 && token < model.config.vocabulary, "suppressed tokens lie in the vocabulary");
    }
  });
}

void tokenizer(std::string_view input) {
  with_replaced_fixture(input, [](const fs::path& file) {
    const auto [source, target] = load_tokenizers(file.parent_path());
    use(*source);
    if (target != source) use(*target);
  });
}

void gguf(std::string_view input) {
  put("model.gguf", input);
  const StoredModel model = open_model("model.gguf");
  for (const ParameterShape& parameter : summarize(model.config).parameters) {
    const StoredTensor& tensor = model.weights.at(parameter.name);
    require(tensor.shape == parameter.shape, "the weights fit the model");
    tensor.read();
    if (!tensor.quantized) continue;
    QuantizedRow row(tensor.shape[1]);
    tensor.quantized().read(tensor.shape[0] - 1, row);
  }
  use(*model.target_tokenizer);
}

void pipeline(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  const auto loaded = PipelineTokenizer::from_files(
      {{"tokenizer.json", std::string(input.substr(std::min(text.size() + 1, input.size())))}});
  const Encoding encoding = loaded->encode_text(text, {.pair = text, .warn = [](const std::string&) {}});
  for (const auto& [begin, end] : encoding.offsets)
    require(begin <= end && end <= text.size(), "offsets lie in the text");
  for (const Token id : encoding.ids) {
    require(id >= 0 && id < loaded->size(), "tokens lie in the vocabulary");
    require(is_utf8(loaded->token_text(id)), "a token is shown in UTF-8");
  }
  require(is_utf8(loaded->decode(encoding.ids)), "decoded text is UTF-8");
  use(*loaded);
}

}  // namespace heed::fuzz
