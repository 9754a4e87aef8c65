#include "train/tasks/language/text_corpus.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "data/documents.hpp"
#include "support/utf8.hpp"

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
    : text{std::make_unique<Spool>(settings.cache)}, characters_(0x110000) {
  const ReadOptions options{settings.encoding, warn};
  const bool first_rules = settings.training.first_rules;
  if (!first_rules) digests["rules"] = "version 2";
  Digest training, validating;
  const auto add = [&](std::string_view part, bool starts_document) {
    if (starts_document) {
      text.training->append({&document_mark, 1});
      ++text.documents;
    }
    text.training->append(part);
    training.add(part);
    note_characters(part);
  };
  report = for_each_document(settings.training, options, {add});
  if (text.documents == 0) throw Error("there is no text in " + settings.training.paths.front());
  digests["training text"] = training.text();
  if (settings.validation.paths.empty()) {
    // Validation reads all of it each time, and more would not make the loss more certain by much.
    holdout = settings.holdout.value_or(std::min<std::size_t>(training.size - training.size * 9 / 10, 200'000));
    if (holdout + 1 >= bytes())
      throw UsageError(fmt::format("--holdout {} leaves no text to train on; it counts bytes", holdout));
    first_rules ? hold_out_end(text, holdout) : hold_out_evenly(text, holdout, Cutting::allowed);
    return;
  }
  text.validation = read_documents(settings.validation, options).texts;
  if (text.validation.empty()) throw Error("there is no text in " + settings.validation.paths.front());
  for (const std::string& document : text.validation) {
    validating.add(document);
    note_characters(document);
  }
  digests["validation text"] = validating.text();
  if (!first_rules) remove_trained_text(text, Cutting::allowed);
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
  std::string part = text.training->text(first, std::min(first + stretch_bytes, bytes()));
  if (first + part.size() == bytes()) return part;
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
  const std::size_t every = (bytes() + most_bytes - 1) / most_bytes;
  std::vector<std::string> parts;
  for (std::size_t first = 0, number = 0; first < bytes(); ++number) {
    const std::string part = stretch(first);
    first += part.size();
    if (number % every == 0) std::ranges::move(split_at_marks(part), std::back_inserter(parts));
  }
  return parts;
}

std::unique_ptr<Spool> TextCorpus::tokenize(const PipelineTokenizer& tokenizer, ThreadPool& pool) const {
  // A vocabulary of characters may lack the letter, and adds nothing to a text.
  const Encoding probe = tokenizer.encode_text("a", {.warn = [](std::string_view) {}});
  const std::size_t added = std::ranges::find(probe.sequence_ids, 0) - probe.sequence_ids.begin();
  Tokens opening(probe.ids.begin(), probe.ids.begin() + static_cast<std::ptrdiff_t>(added));
  if (std::ranges::count(opening, tokenizer.special().end) == 0)
    opening.insert(opening.begin(), tokenizer.special().end);
  // Such a tokenizer puts a space before each stretch, which then stands for the text's own.
  const bool adds_space = added < probe.ids.size() && tokenizer.token_bytes(probe.ids[added]).starts_with(' ');

  auto all = std::make_unique<Spool>(text.training->folder());
  for (std::size_t first = 0; first < bytes();) {
    std::vector<std::string> stretches;
    while (first < bytes() && std::ssize(stretches) < 8 * pool.size())
      first += stretches.emplace_back(stretch(first)).size();
    std::vector<Tokens> tokens(stretches.size());
    pool.for_each(stretches.size(), [&](std::size_t i) {
      for (bool goes_on = true; std::string_view part : split_at_marks(stretches[i])) {
        if (!goes_on) tokens[i].insert(tokens[i].end(), opening.begin(), opening.end());
        if (std::exchange(goes_on, false) && adds_space && part.starts_with(' ')) part.remove_prefix(1);
        tokenizer.append_ids(part, tokens[i]);
      }
    });
    for (const Tokens& some : tokens)
      all->append({reinterpret_cast<const char*>(some.data()), some.size() * sizeof(Token)});
  }
  return all;
}

}  // namespace heed
