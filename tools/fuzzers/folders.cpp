#include <map>
#include <numeric>

#include "model/summary.hpp"
#include "store/model_folder.hpp"
#include "support/files.hpp"
#include "targets.hpp"
#include "text/tokenize/tokenizer.hpp"
#include "train/settings/settings.hpp"

namespace heed::fuzz {
namespace {

namespace fs = std::filesystem;
using Fixtures = std::map<std::string, std::string, std::less<>>;

Fixtures read_fixtures() {
  Fixtures fixtures;
  for (const char* folder : {"store", "text"}) {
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

void use(const TokenizerBase& tokenizer) {
  const auto exists = [&](Token token) { return token >= 0 && token < tokenizer.size(); };
  require(exists(tokenizer.special().end) && exists(tokenizer.special().unknown), "the special tokens exist");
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
      const std::string written = settings_json(parse_settings(MappedFile(file).bytes(), file.string()));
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

}  // namespace heed::fuzz
