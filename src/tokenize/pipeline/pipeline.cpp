#include "tokenize/pipeline/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "support/printable.hpp"
#include "tokenize/pipeline/description.hpp"
#include "tokenize/vocabulary.hpp"
#include "support/words.hpp"

namespace heed {

struct PipelineTokenizer::State : pipeline::Description {
  using TextView = pipeline::TextView;
  using Specials = pipeline::Specials;
  using Cache = TextMap<Tokens>;
  using Missing = std::set<std::string>;

  explicit State(pipeline::Description description) : Description(std::move(description)) {
    std::vector<pipeline::AddedToken> before, after;
    for (auto& [id, token] : added) {
      (token.normalized ? after : before).push_back(token);
      pipeline::AlignedText buffer;
      if (token.normalized) after.back().content = std::string(normalizer.apply({token.content}, buffer).bytes);
      // It is also decoded in that form, which may hold the space before it.
      if (token.normalized && !token.special) token.content = after.back().content;
    }
    raw_finder = pipeline::AddedTokenFinder(std::move(before));
    normalized_finder = pipeline::AddedTokenFinder(std::move(after));
  }

  /// Everything before the model: hands over added tokens and words in their order.
  void split(TextView text, Specials specials, const std::function<void(TextView, Token)>& token,
             const pipeline::TextSink& word) const {
    raw_finder.partition(text, specials, [&](TextView raw, const pipeline::AddedToken* found) {
      if (found != nullptr) return token(raw, found->id);
      pipeline::AlignedText buffer;
      normalized_finder.partition(normalizer.apply(raw, buffer), specials,
                                  [&](TextView part, const pipeline::AddedToken* later) {
                                    later != nullptr ? token(part, later->id) : pre_tokenizer.split(part, word);
                                  });
    });
  }

  /// Returns whether the pieces cover the word. What they do not is added to `missing`.
  bool tokenize(std::string_view word, std::vector<pipeline::Piece>& pieces, Missing& missing) const {
    pieces.clear();
    model->tokenize(word, pieces);
    for (const auto& [id, range] : pieces) {
      if (id != pipeline::no_token) continue;
      const std::string text(word.substr(range.first, range.second - range.first));
      missing.insert(pre_tokenizer.is_byte_level() ? pipeline::byte_level_bytes(text).value_or(text) : text);
    }
    return std::erase_if(pieces, [](const pipeline::Piece& piece) { return piece.id == pipeline::no_token; }) == 0;
  }

  static void report(const Missing& missing, const Warn& warn) {
    constexpr int most_named = 20;
    if (missing.empty()) return;
    std::string message = "the vocabulary has no token for";
    int count = 0;
    for (const std::string& text : missing)
      if (count++ < most_named)
        message += fmt::format("{} '{}'", count > 1 ? "," : "", truncate_to_width(printable(text), 20));
    if (count > most_named) message += fmt::format(" and {} more", count - most_named);
    if (!warn) throw MissingCharacters(message);
    warn(message + ", so that is left out");
  }

  /// Moves the ends of a range past the spaces that the token's spelling has there.
  pipeline::Range trimmed(pipeline::Range range, std::string_view text, bool is_first) const {
    const std::string_view covered = text.substr(range.first, range.second - range.first);
    const std::size_t leading = std::min(covered.find_first_not_of(' '), covered.size());
    const std::size_t end = range.first + (covered.find_last_not_of(' ') + 1);
    if (leading != 1 || !post_processor.has_prefix_space || !(is_first || range.first == 0)) range.first += leading;
    return {range.first, std::max(range.first, end)};
  }

  void append(std::string_view text, const pipeline::PostProcessor::Item& item, Specials specials, Encoding& to,
              Missing& missing) const {
    require_utf8(text);
    std::vector<pipeline::Range> origins;
    origins.reserve(text.size());
    TextView{text}.each_character([&](char32_t /*code*/, TextView character) {
      origins.insert(origins.end(), character.size(), {origins.size(), origins.size() + character.size()});
    });
    const std::size_t first = to.ids.size();
    int words = 0;
    const auto push = [&](TextView source, Token id) {
      const pipeline::Range range = source.origin();
      to.offsets.push_back(post_processor.trims_offsets ? trimmed(range, text, to.ids.size() == first) : range);
      to.ids.push_back(id);
      to.word_ids.push_back(words);
    };
    std::vector<pipeline::Piece> pieces;
    split(
        {text, origins.data(), true}, specials,
        [&](TextView source, Token id) {
          push(source, id);
          ++words;
        },
        [&](TextView word) {
          tokenize(word.bytes, pieces, missing);
          for (const auto& [id, range] : pieces) push(word.slice(range.first, range.second), id);
          ++words;
        });
    to.type_ids.resize(to.ids.size(), item.type_id);
    to.sequence_ids.resize(to.ids.size(), item.sequence);
  }

  Encoding encode(std::string_view text, const EncodeOptions& options, Specials specials) const {
    Encoding result;
    Missing missing;
    for (const auto& item : options.pair ? post_processor.pair : post_processor.single) {
      if (item.sequence >= 0) {
        append(item.sequence == 0 ? text : *options.pair, item, specials, result, missing);
      } else if (options.add_special) {
        result.ids.push_back(item.token);
        result.offsets.emplace_back();
        result.type_ids.push_back(item.type_id);
        result.sequence_ids.push_back(-1);
        result.word_ids.push_back(-1);
      }
    }
    report(missing, options.warn);
    return result;
  }

  void append_ids(std::string_view text, Specials specials, Tokens& to, const Warn& warn) const {
    constexpr std::size_t longest_cached_word = 128, most_cached_words = 1 << 17;
    require_utf8(text);
    Cache cache = take_cache();
    Missing missing;
    std::vector<pipeline::Piece> pieces;
    split(
        {text, nullptr, true}, specials, [&](pipeline::TextView /*source*/, Token id) { to.push_back(id); },
        [&](pipeline::TextView word) {
          const bool is_short = word.size() <= longest_cached_word;
          if (const auto found = is_short ? cache.find(word.bytes) : cache.end(); found != cache.end()) {
            for (const Token id : found->second) to.push_back(id);
            return;
          }
          const bool is_whole = tokenize(word.bytes, pieces, missing);
          for (const pipeline::Piece& piece : pieces) to.push_back(piece.id);
          if (cache.size() == most_cached_words) cache.clear();
          if (is_short && is_whole) cache.emplace(word.bytes, Tokens(to.end() - std::ssize(pieces), to.end()));
        });
    give_back(std::move(cache));
    report(missing, warn);
  }

  /// A cache for one thread, until it is given back.
  Cache take_cache() const {
    const std::scoped_lock lock(mutex);
    if (caches.empty()) return {};
    Cache cache = std::move(caches.back());
    caches.pop_back();
    return cache;
  }
  void give_back(Cache cache) const {
    const std::scoped_lock lock(mutex);
    caches.push_back(std::move(cache));
  }

  pipeline::AddedTokenFinder raw_finder;
  pipeline::AddedTokenFinder normalized_finder;
  mutable std::mutex mutex;
  mutable std::vector<Cache> caches;
};

PipelineTokenizer::PipelineTokenizer(const TokenizerFiles& files, const std::filesystem::path& folder, int rows)
    : state_(std::make_unique<State>(pipeline::describe(files, folder, rows))) {}

PipelineTokenizer::~PipelineTokenizer() = default;

std::shared_ptr<const PipelineTokenizer> PipelineTokenizer::from_files(const TokenizerFiles& files,
                                                                       const std::filesystem::path& folder, int rows) {
  return std::make_shared<PipelineTokenizer>(files, folder, rows);
}

std::shared_ptr<const PipelineTokenizer> PipelineTokenizer::load(const std::filesystem::path& folder, int rows) {
  return from_files(read_files(folder), folder, rows);
}

Encoding PipelineTokenizer::encode_text(std::string_view text, const EncodeOptions& options) const {
  return state_->encode(text, options, options.parse_special ? State::Specials::all : State::Specials::none);
}

void PipelineTokenizer::append_ids(std::string_view text, Tokens& to, const Warn& warn) const {
  state_->append_ids(text, State::Specials::none, to, warn);
}

std::set<std::string> PipelineTokenizer::unknown_characters(std::string_view line) const {
  require_utf8(line);
  std::set<std::string> unknown;
  state_->split(
      {line, nullptr, true}, State::Specials::unreserved, [](pipeline::TextView /*source*/, Token /*id*/) {},
      [&](pipeline::TextView word) {
        std::vector<pipeline::Piece> pieces;
        state_->model->tokenize(word.bytes, pieces);
        for (const auto& [id, range] : pieces) {
          if (id != state_->model->unknown()) continue;
          word.slice(range.first, range.second).each_character([&](char32_t /*code*/, pipeline::TextView character) {
            unknown.emplace(character.bytes);
          });
        }
      });
  return unknown;
}

Tokens PipelineTokenizer::encode(std::string_view line) const {
  const std::string clean = state_->is_t5 ? clean_text(line) : std::string(line);
  Tokens tokens;
  const auto& items = state_->post_processor.single;
  for (const auto& item : items)
    item.sequence < 0 ? tokens.push_back(item.token)
                      : state_->append_ids(clean, State::Specials::unreserved, tokens, {});
  const Token end = special().end;
  if (end >= 0 && (items.back().sequence >= 0 || items.back().token != end)) tokens.push_back(end);
  return tokens;
}

WordTokens PipelineTokenizer::encode_words(std::string_view line) const {
  if (state_->is_t5) return TokenizerBase::encode_words(line);
  const Encoding encoding = state_->encode(line, {}, State::Specials::unreserved);
  const std::vector<std::string_view> words = split_words(line);
  WordTokens result{encode(line), {}};
  std::size_t word = 0;
  for (std::size_t i = 0; i < encoding.ids.size(); ++i) {
    while (word + 1 < words.size() &&
           line.data() + encoding.offsets[i].first >= words[word].data() + words[word].size())
      ++word;
    result.words.push_back(encoding.sequence_ids[i] < 0 ? -1 : static_cast<int>(word));
  }
  result.words.resize(result.tokens.size(), -1);
  return result;
}

std::string PipelineTokenizer::spelling(Token token) const {
  if (const auto found = state_->added.find(token); found != state_->added.end()) return found->second.content;
  return has(token) ? state_->model->spellings()[token] : fmt::format("<id:{}>", token);
}

bool PipelineTokenizer::has(Token token) const {
  const auto& spellings = state_->model->spellings();
  return (token >= 0 && token < std::ssize(spellings) && !spellings[token].empty()) || state_->added.contains(token);
}

std::string PipelineTokenizer::token_bytes(Token token, bool first) const {
  return has(token) ? state_->decoder.bytes(spelling(token), first) : "";
}

std::string PipelineTokenizer::token_text(Token token) const {
  if (!has(token) || state_->model->type() == "WordPiece") return spelling(token);
  const std::string bytes = token_bytes(token);
  std::string text;
  for (std::string_view rest = bytes; !rest.empty();) {
    const Character next = take_character(rest);
    text +=
        next.valid() ? std::string(next.bytes) : fmt::format("\\x{:02x}", static_cast<unsigned char>(next.bytes[0]));
  }
  return text;
}

bool PipelineTokenizer::starts_word(Token token) const {
  if (!has(token) || is_special(token)) return true;
  if (state_->model->type() == "WordPiece") return !spelling(token).starts_with("##");
  const std::string bytes = token_bytes(token);
  std::string_view rest = bytes;
  return !rest.empty() && is_space(take_character(rest).code);
}

std::string PipelineTokenizer::decode(std::span<const Token> tokens) const {
  StreamDecoder stream(*this, {}, false);
  const auto is_left_out = [&](Token id) {
    const auto found = state_->added.find(id);
    if (id == state_->model->unknown()) return state_->is_t5;
    return found != state_->added.end() && found->second.reserved;
  };
  std::string text;
  for (const Token id : tokens)
    if (!is_left_out(id)) text += stream.push(id);
  text += stream.finish();
  return state_->cleans_up_spaces ? pipeline::without_inner_spaces(std::move(text)) : text;
}

std::optional<Token> PipelineTokenizer::find(std::string_view spelling) const {
  const Token id = state_->find(spelling);
  return id == pipeline::no_token ? std::nullopt : std::optional(id);
}

bool PipelineTokenizer::is_special(Token token) const {
  const auto found = state_->added.find(token);
  return found != state_->added.end() && found->second.special;
}

std::string_view PipelineTokenizer::model_name() const {
  const std::string_view type = state_->model->type();
  if (type == "BPE") return state_->pre_tokenizer.is_byte_level() ? "byte-bpe" : state_->has_merges ? "bpe" : "char";
  return type == "WordPiece" ? "wordpiece" : type == "Unigram" ? "unigram" : "word";
}

SpecialTokens PipelineTokenizer::special() const {
  const Token end = named().eos.value_or(named().sep.value_or(pipeline::no_token));
  const auto unless_end = [&](std::optional<Token> token) { return token == end ? std::nullopt : token; };
  return {end, state_->model->unknown(), unless_end(named().pad), unless_end(named().bos)};
}

TokenizerKind PipelineTokenizer::kind() const { return state_->is_t5 ? TokenizerKind::t5 : TokenizerKind::pipeline; }
int PipelineTokenizer::size() const { return state_->size; }
const NamedTokens& PipelineTokenizer::named() const { return state_->named; }
const std::string& PipelineTokenizer::chat_template() const { return state_->chat_template; }
TokenizerFiles PipelineTokenizer::files(const std::string& /*prefix*/) const { return state_->files; }

}  // namespace heed
