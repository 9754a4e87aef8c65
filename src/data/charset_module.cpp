#include "data/charset_module.hpp"

#include <unicode/ucsdet.h>

#include <cstdint>
#include <span>

void heed_guess_encoding_1(std::string_view sample, std::vector<heed::EncodingGuess>& guesses) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<std::int32_t>(sample.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count))
    guesses.push_back({ucsdet_getName(match, &status), ucsdet_getConfidence(match, &status)});
}
