// The public Tokenizer.
#include <fmt/core.h>

#include <heed/tokenizer.hpp>

#include "support/files.hpp"
#include "tokenize/learn.hpp"

namespace heed {

struct Tokenizer::State {
  Tokenizers sides;
  const PipelineTokenizer* chosen;
};

Tokenizer Tokenizer::learn(std::span<const std::string> lines, std::string_view kind, int size) {
  require_range("the size of a vocabulary", size, 0, max_vocabulary_size);
  const std::shared_ptr<const PipelineTokenizer> learned =
      kind == "byte-bpe" ? learn_text_tokenizer(lines, "bpe", size)
                         : learn_tokenizer(lines, {.kind = parse_tokenizer_kind(kind), .size = size, .warn = {}});
  return Tokenizer(std::make_shared<const State>(State{{learned, learned}, learned.get()}));
}

Tokenizer Tokenizer::load(const std::filesystem::path& folder, Side side) {
  const Tokenizers sides = load_tokenizers(folder);
  return Tokenizer(
      std::make_shared<const State>(State{sides, (side == Side::source ? sides.source : sides.target).get()}));
}

void Tokenizer::save(const std::filesystem::path& folder) const {
  const TokenizerFiles files = tokenizer_files(state_->sides);
  for (const std::string& name : tokenizer_files_in(folder))
    if (!files.contains(name))
      throw Error(
          fmt::format("{}: belongs to another tokenizer; delete it or save elsewhere", (folder / name).string()));
  make_folder(folder);
  for (const auto& [name, bytes] : files) write_file(folder / name, bytes);
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
  Tokens tokens;
  if (state_->chosen->kind() == TokenizerKind::pipeline) {
    state_->chosen->append_ids(text, tokens);
  } else {
    tokens = state_->chosen->encode(text);
    tokens.pop_back();
  }
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const { return state_->chosen->decode(tokens); }
int Tokenizer::size() const { return state_->chosen->size(); }
std::string Tokenizer::spelling(Token token) const { return state_->chosen->spelling(token); }
Token Tokenizer::end_token() const { return state_->chosen->special().end; }

}  // namespace heed
