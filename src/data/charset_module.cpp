#include "data/charset_module.hpp"

#include <unicode/ucsdet.h>

#include <cstdint>
#include <span>

void heed_detect_encoding_1(std::string_view sample, std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<std::int32_t>(sample.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  // As in a browser, Windows-1252 is both the default and what ISO-8859-1 stands for.
  encoding = "windows-1252";
  for (const UCharsetMatch* match : std::span(matches, count)) {
    constexpr int merely_possible = 10;
    const std::string_view name = ucsdet_getName(match, &status);
    if (ucsdet_getConfidence(match, &status) <= merely_possible || name == "ISO-8859-1") return;
    if (name.starts_with("IBM") || name == "UTF-8") continue;
    encoding = name == "ISO-8859-8-I" ? "ISO-8859-8" : name;
    return;
  }
}
