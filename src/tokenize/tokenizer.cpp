#include "tokenize/tokenizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "support/printable.hpp"
#include "support/words.hpp"
#include "tokenize/pipeline/description.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {

std::string_view tokenizer_name(TokenizerKind kind) {
  constexpr std::array names{"word", "char", "bpe", "unigram", "marian", "t5", "pipeline"};
  return names.at(static_cast<std::size_t>(kind));
}

void check_vocabulary_size(std::size_t size) {
  if (size > max_vocabulary_size)
    throw Error(fmt::format("the vocabulary has more than {} tokens", max_vocabulary_size));
}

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

  /// A leading `>>xx<<` is one token, which names MarianMT's target language.
  TextView after_language_code(TextView text, const std::function<void(TextView, Token)>& token) const {
    const std::string_view line = trim(text.bytes);
    if (line.empty()) return {};
    const std::size_t begin = line.data() - text.bytes.data();
    const std::size_t close = line.starts_with(">>") ? line.find("<<") : std::string_view::npos;
    const TextView code = text.slice(begin, close == std::string_view::npos ? begin : begin + close + 2);
    if (code.size() > 0) token(code, model->find(code.bytes) >= 0 ? model->find(code.bytes) : model->unknown());
    return text.slice(begin + code.size(), begin + line.size());
  }

  /// Everything before the model: hands over added tokens and words in their order.
  void split(TextView text, Specials specials, const std::function<void(TextView, Token)>& token,
             const pipeline::TextSink& word) const {
    if (kind == TokenizerKind::marian) text = after_language_code(text, token);
    raw_finder.partition(text, specials, [&](TextView raw, const pipeline::AddedToken* found) {
      if (found != nullptr) return token(raw, found->id);
      pipeline::AlignedText buffer;
      const auto visit = [&](TextView part, const pipeline::AddedToken* later) {
        if (later != nullptr) return token(part, later->id);
        pipeline::AlignedText unescaped;
        pre_tokenizer.split(specials == Specials::escaped ? without_escape_marks(part, unescaped) : part, word);
      };
      normalized_finder.partition(normalizer.apply(raw, buffer), specials, std::cref(visit));
    });
  }

  static TextView without_escape_marks(TextView text, pipeline::AlignedText& buffer) {
    for (std::size_t at = 0; (at = text.bytes.find(pipeline::escape_mark)) != std::string_view::npos;) {
      buffer.append(text.slice(0, at));
      text = text.slice(at + pipeline::escape_mark.size(), text.size());
    }
    buffer.append(text);
    return buffer.view();
  }

  Specials in_raw_text() const { return splits_special_tokens ? Specials::none : Specials::all; }

  void check(std::string_view text) const {
    if (!is_older_kind) require_utf8(text);
  }

  static std::vector<pipeline::Range> origins_of(std::string_view text) {
    std::vector<pipeline::Range> origins;
    origins.reserve(text.size());
    TextView{text}.each_character([&](char32_t /*code*/, TextView character) {
      origins.insert(origins.end(), character.size(), {origins.size(), origins.size() + character.size()});
    });
    return origins;
  }

  /// Puts an escape mark after the first character of each added token that is found and `is_marker`.
  std::string escape(std::string_view text, const std::function<bool(Token)>& is_marker) const {
    const std::vector<pipeline::Range> origins = origins_of(text);
    std::string result;
    std::size_t done = 0;
    const auto on_token = [&](TextView source, Token id) {
      const auto [begin, end] = source.origin();
      std::string_view rest = trim(text.substr(begin, end - begin));
      if (rest.empty() || !is_marker(id)) return;
      const std::size_t at = rest.data() - text.data();
      if (at < done) return;
      const std::string_view first = take_character(rest).bytes;
      result += text.substr(done, at - done);
      // A token of one character has no plain spelling.
      result += rest.empty() ? "\uFFFD" : std::string(first).append(pipeline::escape_mark);
      done = at + first.size();
    };
    split({text, origins.data(), true}, Specials::all, on_token, [](TextView /*word*/) {});
    return result.append(text.substr(done));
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
    check(text);
    const std::vector<pipeline::Range> origins = origins_of(text);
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
    const bool starts_twice = result.ids.size() > 1 && result.ids[0] == result.ids[1] && result.sequence_ids[0] < 0 &&
                              result.sequence_ids[1] == 0 && specials == Specials::all;
    if (starts_twice && !options.doubles_start) {
      const auto drop_first = [](auto&... lists) { (lists.erase(lists.begin()), ...); };
      drop_first(result.ids, result.offsets, result.type_ids, result.sequence_ids, result.word_ids);
    }
    report(missing, options.warn);
    return result;
  }

  void append_ids(std::string_view text, Specials specials, Tokens& to, const Warn& warn) const {
    constexpr std::size_t longest_cached_word = 128, most_cached_words = 1 << 17;
    check(text);
    // The older kinds hand their model a whole line.
    const bool caches_words = !is_older_kind;
    Cache cache = caches_words ? take_cache() : Cache();
    Missing missing;
    std::vector<pipeline::Piece> pieces;
    if (is_older_kind) pieces.reserve(std::min<std::size_t>(text.size() + 1, 1 << 12));
    split(
        {text, nullptr, true}, specials, [&](pipeline::TextView /*source*/, Token id) { to.push_back(id); },
        [&](pipeline::TextView word) {
          const bool is_short = caches_words && word.size() <= longest_cached_word;
          if (const auto found = is_short ? cache.find(word.bytes) : cache.end(); found != cache.end()) {
            for (const Token id : found->second) to.push_back(id);
            return;
          }
          const bool is_whole = tokenize(word.bytes, pieces, missing);
          const std::size_t first = to.size();
          to.resize(first + pieces.size());
          std::ranges::transform(pieces, to.begin() + static_cast<std::ptrdiff_t>(first), &pipeline::Piece::id);
          if (cache.size() == most_cached_words) cache.clear();
          if (is_short && is_whole) cache.emplace(word.bytes, Tokens(to.end() - std::ssize(pieces), to.end()));
        });
    if (caches_words) give_back(std::move(cache));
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

PipelineTokenizer::PipelineTokenizer(pipeline::Description description)
    : state_(std::make_shared<State>(std::move(description))) {}

Encoding PipelineTokenizer::encode_text(std::string_view text, const EncodeOptions& options) const {
  return state_->encode(text, options, options.parse_special ? state_->in_raw_text() : State::Specials::none);
}

Encoding PipelineTokenizer::encode_escaped(std::string_view text) const {
  return state_->encode(text, {.add_special = false}, State::Specials::escaped);
}

std::string PipelineTokenizer::escaped(std::string_view text, std::string_view markers) const {
  require_utf8(text);
  const auto is_marker = [&](Token id) {
    constexpr std::size_t shortest_marker = 3;
    const std::string_view content = trim(state_->added.at(id).content);
    return is_special(id) || (content.size() >= shortest_marker && markers.find(content) != std::string_view::npos);
  };
  // One token's spelling may hide another's, which the next pass finds.
  std::string result = replace_all(text, pipeline::escape_mark, "");
  for (int pass = 0; pass < 8; ++pass) {
    std::string next = state_->escape(result, is_marker);
    if (next == result) return result;
    result = std::move(next);
  }
  throw Error("a message spells a special token that this tokenizer cannot read as plain text");
}

void PipelineTokenizer::append_raw_ids(std::string_view text, Tokens& to, const Warn& warn) const {
  state_->append_ids(text, state_->in_raw_text(), to, warn);
}

void PipelineTokenizer::append_ids(std::string_view text, Tokens& to, const Warn& warn) const {
  state_->append_ids(text, State::Specials::none, to, warn);
}

std::set<std::string> PipelineTokenizer::unknown_characters(std::string_view line) const {
  state_->check(line);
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
  return state_->kept_spaces.empty() ? encode_target(line) : encode_target(clean_text(line));
}

Tokens PipelineTokenizer::encode_target(std::string_view line) const {
  const bool needs_cleaning = kind() == TokenizerKind::t5 && !state_->is_older_kind;
  const std::string clean = needs_cleaning ? clean_text(line) : "";
  if (needs_cleaning) line = clean;
  Tokens tokens = marking_.before;
  if (!language().empty()) {
    state_->append_ids(line, State::Specials::unreserved, tokens, {});
    tokens.insert(tokens.end(), marking_.after.begin(), marking_.after.end());
    return tokens;
  }
  const auto& items = state_->post_processor.single;
  for (const auto& item : items) {
    if (item.sequence < 0) {
      tokens.push_back(item.token);
    } else {
      state_->append_ids(line, State::Specials::unreserved, tokens, {});
    }
  }
  const Token end = special().end;
  if (end >= 0 && (items.back().sequence >= 0 || items.back().token != end)) tokens.push_back(end);
  return tokens;
}

namespace {

/// Without offsets, a word's share of the tokens is what it adds to the word before it. That also holds where the
/// space is a token of its own, or where cleaning leaves nothing of a word.
WordTokens count_tokens_of_words(const PipelineTokenizer& tokenizer, std::string_view line) {
  WordTokens result{tokenizer.encode(line), {}};
  const std::vector<std::string_view> words = split_words(line);
  std::string_view before;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t alone = tokenizer.encode(before).size();
    const std::size_t together =
        tokenizer.encode(i == 0 ? words[i] : std::string_view(before.begin(), words[i].end())).size();
    result.words.insert(result.words.end(), together - std::min(alone, together), static_cast<int>(i));
    before = words[i];
  }
  result.words.resize(result.tokens.size() - 1, std::max(0, static_cast<int>(words.size()) - 1));
  result.words.push_back(-1);
  return result;
}

}  // namespace

WordTokens PipelineTokenizer::encode_words(std::string_view line) const {
  if (!language().empty()) {
    PipelineTokenizer plain = *this;
    plain.marking_ = {};
    WordTokens result{encode(line), plain.encode_words(line).words};
    std::erase(result.words, -1);
    result.words.insert(result.words.begin(), marking_.before.size(), -1);
    result.words.resize(result.tokens.size(), -1);
    return result;
  }
  if (kind() != TokenizerKind::pipeline) return count_tokens_of_words(*this, line);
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
  if (!has(token)) return fmt::format("<id:{}>", token);
  const std::string& spelled = state_->model->spellings()[token];
  // A space would be an invisible label.
  return kind() == TokenizerKind::character && spelled == " " ? std::string(word_mark) : spelled;
}

bool PipelineTokenizer::has(Token token) const {
  const auto& spellings = state_->model->spellings();
  return (token >= 0 && token < std::ssize(spellings) && !spellings[token].empty()) || state_->added.contains(token);
}

std::string PipelineTokenizer::token_bytes(Token token, bool first) const {
  return has(token) ? state_->decoder.bytes(spelling(token), first) : "";
}

std::string PipelineTokenizer::token_text(Token token) const {
  if (!has(token) || state_->model->type() == "WordPiece" || kind() == TokenizerKind::word) return spelling(token);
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
  const auto is_text = [&](Token id) {
    return has(id) && std::ranges::count(state_->left_out, id) + std::ranges::count(marking_.dropped, id) == 0;
  };
  std::string text;
  if (state_->is_older_kind) {
    std::vector<std::string_view> spellings;
    for (const Token id : tokens)
      if (is_text(id)) spellings.emplace_back(state_->model->spellings()[id]);
    text = state_->join(spellings);
  } else {
    StreamDecoder stream(*this, {}, false);
    for (const Token id : tokens)
      if (is_text(id)) text += stream.push(id);
    text += stream.finish();
  }
  return state_->cleans_up_spaces ? pipeline::without_inner_spaces(std::move(text)) : text;
}

std::optional<Token> PipelineTokenizer::find(std::string_view spelling) const {
  const Token id = state_->find(spelling);
  return id == pipeline::no_token ? std::nullopt : std::optional(id);
}

bool PipelineTokenizer::is_special(Token token) const {
  const auto found = state_->added.find(token);
  if (found != state_->added.end()) return found->second.special;
  const SpecialTokens& ids = state_->special;
  return state_->is_older_kind && (token == ids.end || token == ids.padding || token == ids.start);
}

std::string_view PipelineTokenizer::model_name() const {
  const std::string_view type = state_->model->type();
  if (type == "BPE") return state_->pre_tokenizer.is_byte_level() ? "byte-bpe" : state_->has_merges ? "bpe" : "char";
  if (type == "SentencePiece") return "sentencepiece";
  if (kind() == TokenizerKind::character) return "char";
  return type == "WordPiece" ? "wordpiece" : type == "Unigram" ? "unigram" : "word";
}

std::map<std::string, Token> PipelineTokenizer::languages() const {
  std::map<std::string, Token> found;
  for (const auto& [id, token] : state_->added) {
    std::string form = token.content;
    for (char& c : form) c = c >= 'a' && c <= 'z' ? 'a' : c >= 'A' && c <= 'Z' ? 'A' : c;
    if (form == "aaa_Aaaa" || form == "aa_AA") found[token.content] = id;
    if (form == "__aa__" || form == "__aaa__") found[token.content.substr(2, form.size() - 4)] = id;
  }
  return found;
}

bool PipelineTokenizer::puts_language_last() const {
  const auto all = languages();
  return all.size() == 25 && all.contains("en_XX");
}

std::shared_ptr<const PipelineTokenizer> PipelineTokenizer::for_language(const std::string& code,
                                                                         bool is_target) const {
  const auto all = languages();
  if (!all.contains(code)) throw Error(fmt::format("the tokenizer has no language '{:.40}'", printable(code)));
  auto marked = std::make_shared<PipelineTokenizer>(*this);
  Marking& marking = marked->marking_ = {code, language_file_names[is_target], {}, {special().end}, {}};
  if (!is_target || !puts_language_last())
    (puts_language_last() ? marking.after : marking.before).push_back(all.at(code));
  for (const auto& [name, id] : all) marking.dropped.push_back(id);
  return marked;
}

SpecialTokens PipelineTokenizer::special() const { return state_->special; }
TokenizerKind PipelineTokenizer::kind() const { return state_->kind; }
int PipelineTokenizer::size() const { return state_->size; }
const NamedTokens& PipelineTokenizer::named() const { return state_->named; }
const std::string& PipelineTokenizer::chat_template() const { return state_->chat_template; }
std::string PipelineTokenizer::sentencepiece_model() const { return state_->model->serialized(); }

TokenizerFiles PipelineTokenizer::files(const std::string& prefix) const {
  const bool is_learned = kind() <= TokenizerKind::unigram;
  TokenizerFiles files;
  if (!language().empty()) files[marking_.file] = language() + '\n';
  for (const auto& [name, bytes] : state_->files_to_save()) files.emplace(is_learned ? prefix + name : name, bytes);
  return files;
}

TokenizerFiles tokenizer_files(const Tokenizers& tokenizers) {
  if (tokenizers.source == tokenizers.target) return tokenizers.source->files("");
  TokenizerFiles files = tokenizers.source->files("source.");
  files.merge(tokenizers.target->files("target."));
  return files;
}

}  // namespace heed
