#include "tokenize/pipeline/added_tokens.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "support/words.hpp"
#include "tokenize/pipeline/model.hpp"

namespace heed::pipeline {
namespace {

Character character_at(std::string_view text, std::size_t begin) {
  text.remove_prefix(begin);
  return take_character(text);
}

Character character_before(std::string_view text, std::size_t end) {
  while (--end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) continue;
  return character_at(text, end);
}

bool is_in_word(Character character) {
  const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(character.code));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) || category == UTF8PROC_CATEGORY_PC;
}

}  // namespace

AddedToken AddedToken::read(const nlohmann::json& entry, Token id, bool special) {
  const auto flag = [&](const char* key, bool fallback) {
    return entry.is_string() ? fallback : entry.value(key, fallback);
  };
  special = special || flag("special", false);
  AddedToken token{entry.is_string() ? entry : entry.at("content"),
                   id,
                   special,
                   flag("normalized", !special),
                   flag("single_word", false),
                   flag("lstrip", false),
                   flag("rstrip", false)};
  if (token.content.size() > longest_token) throw Error(fmt::format("a token is longer than {} bytes", longest_token));
  return token;
}

std::vector<AddedToken> added_tokens_of(const nlohmann::json& config) {
  std::vector<AddedToken> tokens;
  if (!config.contains("added_tokens_decoder")) return tokens;
  for (const auto& [key, entry] : config["added_tokens_decoder"].get_ref<const nlohmann::json::object_t&>()) {
    Token id = no_token;
    std::from_chars(key.data(), key.data() + key.size(), id);
    tokens.push_back(AddedToken::read(entry, id, false));
  }
  return tokens;
}

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::vector<PrefixIndex::Entry> entries;
  entries.reserve(tokens_.size());
  for (const AddedToken& token : tokens_) entries.emplace_back(token.content, entries.size());
  index_ = PrefixIndex(std::move(entries));
}

void AddedTokenFinder::partition(TextView text, Specials specials,
                                 const std::function<void(TextView, const AddedToken*)>& visit) const {
  const std::string_view bytes = text.bytes;
  std::size_t done = 0, stripped_to = 0;
  for (std::size_t at = 0; at < bytes.size() && !index_.empty();) {
    const auto [length, number] = index_.longest_prefix(bytes.substr(at));
    std::size_t begin = at, end = at + length;
    at = std::max(end, at + 1);
    if (length == 0) continue;
    const AddedToken& token = tokens_[number];
    if (token.special && (specials == Specials::none || (specials == Specials::unreserved && token.reserved))) continue;
    if (token.single_word && ((begin > 0 && is_in_word(character_before(bytes, begin))) ||
                              (end < bytes.size() && is_in_word(character_at(bytes, end)))))
      continue;
    while (token.lstrip && begin > done && is_space(character_before(bytes, begin).code))
      begin -= character_before(bytes, begin).bytes.size();
    if (token.rstrip) {
      end = std::max(end, stripped_to);
      while (end < bytes.size() && is_space(character_at(bytes, end).code))
        end += character_at(bytes, end).bytes.size();
      stripped_to = end;
    }
    if (begin > done) visit(text.slice(done, begin), nullptr);
    visit(text.slice(begin, end), &token);
    done = end;
  }
  if (done < bytes.size()) visit(text.slice(done, bytes.size()), nullptr);
}

}  // namespace heed::pipeline
