#include "store/languages.hpp"

#include <fmt/core.h>

#include "support/printable.hpp"
#include "support/words.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

/// A code without its script or region. Codes that merely begin alike may be of other languages, as `es` and `est`.
std::string language_of(std::string_view code) { return case_folded(code.substr(0, code.find_first_of("_-"))); }

}  // namespace

void choose_languages(StoredModel& model, std::string source, std::string target) {
  const auto codes = model.config.family == Family::encoder_decoder ? model.target_tokenizer->languages()
                                                                    : std::map<std::string, Token>();
  if (codes.size() < 2) {
    if (source.empty() && target.empty()) return;
    throw UsageError(
        fmt::format("{} has no language codes; leave the languages out, or for T5 and MarianMT use --prefix",
                    model.folder.string()));
  }
  if (source.empty()) source = model.source_tokenizer->language();
  for (const auto& [code, id] : codes) {
    if (target.empty() && (id == model.generation.first_token || id == model.config.start_token)) target = code;
  }
  for (const auto& [option, given] : {std::pair{"--source-language", source}, {"--target-language", target}}) {
    // A wrong code is told before a missing one.
    if (codes.contains(given) || (given.empty() && !target.empty() && !codes.contains(target))) continue;
    std::string all, alike;
    for (const auto& [code, id] : codes) {
      all += ' ' + code;
      if (language_of(code) == language_of(given)) alike += (alike.empty() ? ", but it has " : " and ") + code;
    }
    throw UsageError(
        given.empty()
            ? fmt::format("this model knows many languages, so it needs {}, which is one of:{}", option, all)
            : fmt::format("this model has no {} '{}'{}. Its codes are:{}", option, printable(given), alike, all));
  }
  model.source_tokenizer = model.source_tokenizer->for_language(source, false);
  model.target_tokenizer = model.target_tokenizer->for_language(target, true);
  (model.target_tokenizer->puts_language_last() ? model.config.start_token : model.generation.first_token) =
      codes.at(target);
  if (model.format != "heed" && source != target) model.generation.purpose = Purpose::translation;
}

}  // namespace heed
