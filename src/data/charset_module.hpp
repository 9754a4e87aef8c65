// What heed-charset.so offers. It links ICU.
#pragma once

#include <string>
#include <string_view>

/// Sets `encoding` to the likeliest one of `sample`, which is not UTF-8, under a name that iconv knows.
extern "C" void heed_detect_encoding_1(std::string_view sample, std::string& encoding);
