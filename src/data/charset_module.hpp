// What heed-charset.so offers. It links ICU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed {

struct EncodingGuess {
  std::string name;
  int confidence;  ///< from 0 to 100
};

}  // namespace heed

/// Adds ICU's guesses at the encoding of `sample`, the likeliest first.
extern "C" void heed_guess_encoding_1(std::string_view sample, std::vector<heed::EncodingGuess>& guesses);
