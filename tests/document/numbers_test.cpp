#include "document/numbers.hpp"

#include "catch.hpp"

namespace heed::test {
namespace {

TEST_CASE("a long number that the model miscopied is restored, with the model's separators") {
  const auto [source, written, mended] = GENERATE(table<std::string, std::string, std::string>({
      {"It is 48,213.07 in all.", "Es sind 48.213.07 insgesamt.", "Es sind 48.213,07 insgesamt."},
      {"1,250 of 9,876", "1.520 von 9867", "1.250 von 9876"},
      {"In 1987.", "Im Jahr 1978.", "Im Jahr 1987."},
  }));
  CHECK(document::mend_numbers(source, written) == mended);
  CHECK(document::lost_numbers(source, mended).empty());
}

TEST_CASE("a number that a right translation may change is left") {
  const auto [source, written] = GENERATE(table<std::string, std::string>({
      {"48,213.07", "48.213,07"},
      {"at 10:30 pm", "um 22:30 Uhr"},
      {"at 10.30 pm", "um 22.30 Uhr"},
      {"1,000 miles", "1.600 km"},
      {"in 2020", "ปี 2563"},
      {"the 1990s", "die 90er"},
      {"on 12/31/2020", "am 31.12.2020"},
      {"1,000 men", "tausend Männer"},
  }));
  CHECK(document::mend_numbers(source, written) == written);
}

}  // namespace
}  // namespace heed::test
