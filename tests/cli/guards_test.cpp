// Slips at the command line get a hint or a refusal, and never a silent loss.
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

using namespace heed::test;
using nlohmann::json;

namespace {

const std::string gpt2 = "--model=analysis/data/gpt2", bert = "--model=analysis/data/bert",
                  t5 = "--model=store/data/t5";

}  // namespace

TEST_CASE("generate hints once at --chat and at a space that ends the prompt") {
  const FixtureCopy tuned("../../analysis/data/gpt2");
  tuned.write("chat_template.jinja", "{% for m in messages %}{{ m.content }}{% endfor %}");
  const auto hints = [](const Words& more) {
    return run_heed(Words{"generate", "--max-length=3", "--min-length=3", "--beam=1"} + more).err;
  };
  const std::string asked = hints({"--model", tuned.folder(), "Who went?", "Why?"});
  CHECK_THAT(asked, ContainsSubstring("add --chat"));
  CHECK(lines_of(asked).size() == 1);
  CHECK(hints({"--model", tuned.folder(), "--chat", "Who went? "}).empty());
  CHECK(hints({gpt2, "Who went?"}).empty());
  CHECK_THAT(hints({gpt2, "When Mary "}), ContainsSubstring("ends in a space"));
}
