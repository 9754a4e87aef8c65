#include "train/tasks/language/text_corpus.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "data/documents.hpp"
#include "support/utf8.hpp"
#include "train/tasks/language/conversations.hpp"
#include "train/tasks/language/windows.hpp"

namespace heed {
namespace {

constexpr std::size_t stretch_bytes = 1 << 17;

struct Digest {
  void add(std::string_view bytes) {
    size += bytes.size();
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  std::string text() const { return fmt::format("{} bytes, crc32 {:08x}", size, sum); }

  std::size_t size = 0;
  uLong sum = 0;
};

}  // namespace

TextCorpus::TextCorpus(const TextSettings& settings, const Warn& warn)
    : text{std::make_unique<Spool>(settings.cache)},
      conversations{std::make_unique<Spool>(settings.cache)},
      first_rules_(settings.training.first_rules),
      characters_(0x110000) {
  if (!first_rules_) digests["rules"] = "version 2";
  // `keep` gets the parts of the documents, and the conversations as documents, each with its kind.
  const auto read = [&](const DocumentFiles& files, const char* name, const auto& keep) {
    Digest digest;
    const auto add_text = [&](std::string_view part, bool starts_document) {
      digest.add(part);
      note_characters(part);
      keep(text, part, starts_document);
    };
    const auto add_conversation = [&](const std::vector<ChatMessage>& messages, const std::string&) {
      for (const auto& [role, content] : messages) {
        // The plain template writes each role with a capital, a colon and a line break.
        note_characters(fmt::format("{}:\n{:c}", role, role[0] >= 'a' && role[0] <= 'z' ? role[0] - 'a' + 'A' : 'A'));
        note_characters(content);
      }
      const std::string document = as_document(messages);
      digest.add(document);
      keep(conversations, document, true);
    };
    DocumentReport files_read = for_each_document(files, {settings.encoding, warn}, {add_text, add_conversation});
    if (digest.size == 0) throw Error("there is no text in " + files.paths.front());
    digests[name] = digest.text();
    return files_read;
  };
  report = read(settings.training, "training text", [](SplitText& kind, std::string_view part, bool starts_document) {
    if (starts_document) kind.training->append({&document_mark, 1});
    kind.documents += starts_document ? 1 : 0;
    kind.training->append(part);
  });
  if (settings.validation.paths.empty()) {
    hold_out(settings.holdout);
    return;
  }
  read(settings.validation, "validation text", [](SplitText& kind, std::string_view part, bool starts_document) {
    (starts_document ? kind.validation.emplace_back() : kind.validation.back()) += part;
  });
  if (first_rules_) return;
  remove_trained_text(text, Cutting::allowed);
  remove_trained_text(conversations, Cutting::never);
}

void TextCorpus::hold_out(std::optional<std::size_t> asked) {
  const std::size_t all = bytes();
  // Validation reads all of it each time, and more would not make the loss more certain by much.
  holdout = asked.value_or(std::min<std::size_t>(all - all * 9 / 10, 200'000));
  if (holdout + 1 >= all + text.documents)
    throw UsageError(fmt::format("--holdout {} leaves no text to train on; it counts bytes", holdout));
  if (first_rules_) return hold_out_end(text, holdout);
  const auto share = static_cast<double>(text.training->size() - text.documents) / static_cast<double>(all);
  const auto of_text = static_cast<std::size_t>(share * static_cast<double>(holdout));
  hold_out_evenly(text, of_text, Cutting::allowed);
  hold_out_evenly(conversations, holdout - of_text, Cutting::never);
}

std::size_t TextCorpus::bytes() const {
  return text.training->size() - text.documents + conversations.training->size() - conversations.documents;
}

Documents TextCorpus::validation() const {
  Documents all{text.validation, {}};
  for (const std::string& document : conversations.validation) all.conversations.push_back(messages_of(document));
  return all;
}

void TextCorpus::note_characters(std::string_view part) {
  while (!part.empty()) characters_[take_character(part).code] = true;
}

std::string TextCorpus::alphabet() const {
  std::string all;
  for (char32_t code = 0; code < characters_.size(); ++code)
    if (characters_[code]) append_utf8(all, code);
  return all;
}

std::string TextCorpus::stretch(std::size_t first) const {
  std::string part = text.training->text(first, std::min(first + stretch_bytes, text.training->size()));
  if (first + part.size() == text.training->size()) return part;
  const auto cut_before = [&](const auto& suits) {
    std::size_t at = part.size() - 1;
    while (at > 0 && !suits(part[at - 1], part[at])) --at;
    if (at > 0) part.resize(at);
    return at > 0;
  };
  const auto is_seen = [](char byte) { return static_cast<unsigned char>(byte) > ' ' && byte != document_mark; };
  static_cast<void>(
      cut_before([&](char last, char next) { return next == document_mark || (next == ' ' && is_seen(last)); }) ||
      cut_before([&](char last, char next) { return last == '\n' && is_seen(next); }) ||
      cut_before([](char, char next) { return starts_character(next); }));
  return part;
}

std::vector<std::string> TextCorpus::sample(std::size_t most_bytes) const {
  const std::size_t every = (text.training->size() + conversations.training->size() + most_bytes - 1) / most_bytes;
  std::vector<std::string> parts;
  for (std::size_t first = 0, number = 0; first < text.training->size(); ++number) {
    const std::string part = stretch(first);
    first += part.size();
    if (number % every == 0) std::ranges::move(split_at_marks(part), std::back_inserter(parts));
  }
  std::size_t number = 0;
  for_each_whole_document(*conversations.training, [&](std::string_view document) {
    if (number++ % every != 0) return;
    for (ChatMessage& message : messages_of(document)) parts.push_back(std::move(message.content));
  });
  return parts;
}

std::unique_ptr<Spool> TextCorpus::tokenize(const PipelineTokenizer& tokenizer, ThreadPool& pool) const {
  // A vocabulary of characters may lack the letter, and adds nothing to a text.
  const Encoding probe = tokenizer.encode_text("a", {.warn = [](std::string_view) {}});
  const std::size_t added = std::ranges::find(probe.sequence_ids, 0) - probe.sequence_ids.begin();
  Tokens opening(probe.ids.begin(), probe.ids.begin() + static_cast<std::ptrdiff_t>(added));
  if (std::ranges::count(opening, tokenizer.special().end) == 0)
    opening.insert(opening.begin(), tokenizer.special().end);
  *std::ranges::find(opening, tokenizer.special().end) |= starts_document_flag;
  // A document that spells the start token does not get it twice.
  const std::string typed_start = added > 0 && !first_rules_ ? tokenizer.spelling(probe.ids[added - 1]) : "";
  // Such a tokenizer puts a space before each stretch, which then stands for the text's own.
  const bool adds_space = added < probe.ids.size() && tokenizer.token_bytes(probe.ids[added]).starts_with(' ');

  auto all = std::make_unique<Spool>(text.training->folder());
  for (std::size_t first = 0; first < text.training->size();) {
    std::vector<std::string> stretches;
    while (first < text.training->size() && std::ssize(stretches) < 8 * pool.size())
      first += stretches.emplace_back(stretch(first)).size();
    std::vector<Tokens> tokens(stretches.size());
    pool.for_each(stretches.size(), [&](std::size_t i) {
      for (bool goes_on = true; std::string_view part : split_at_marks(stretches[i])) {
        if (!goes_on) tokens[i].insert(tokens[i].end(), opening.begin(), opening.end());
        if (!goes_on && part.starts_with(typed_start)) part.remove_prefix(typed_start.size());
        if (std::exchange(goes_on, false) && adds_space && part.starts_with(' ')) part.remove_prefix(1);
        first_rules_ ? tokenizer.append_ids(part, tokens[i]) : tokenizer.append_raw_ids(part, tokens[i]);
      }
    });
    for (const Tokens& some : tokens)
      all->append({reinterpret_cast<const char*>(some.data()), some.size() * sizeof(Token)});
  }
  return all;
}

}  // namespace heed
