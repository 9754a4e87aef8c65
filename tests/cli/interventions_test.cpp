// heed activations, patch, circuit, compare and explain, steering, --chat and snapshots, as a user meets them.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "store/formats/safetensors.hpp"
#include "strings.hpp"

using namespace heed::test;

namespace {

constexpr const char* tiny_gpt2 = "--model=analysis/data/gpt2";

nlohmann::json reported(const Words& words) {
  const Outcome outcome = run_heed(words + Words{"--format=json"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(outcome.out);
}

std::vector<float> saved_tensor(const std::string& file, const std::string& name) {
  const heed::StoredTensor tensor = heed::as_floats(heed::read_safetensors(file).tensors.at(name));
  const auto values = tensor.read();
  return {values.get(), values.get() + heed::element_count(tensor.shape)};
}

std::string refusal_of(const Words& words) {
  const Outcome outcome = run_heed(words);
  CHECK(outcome.status != 0);
  return outcome.err;
}

}  // namespace

TEST_CASE("activations has a row for each token, or for each line") {
  const Scratch scratch;
  const std::string file = scratch / "a.safetensors";
  const Words words{"activations", tiny_gpt2, "--layer=-1", "--output", file};
  REQUIRE(run_heed(words, "When Mary went\n\nJohn gave\n").status == 0);
  CHECK(saved_tensor(file, "offsets") ==
        std::vector<float>{0, 3, 3, static_cast<float>(saved_tensor(file, "ids").size())});
  const std::vector<float> all = saved_tensor(file, "activations");
  REQUIRE(all.size() == 8 * saved_tensor(file, "ids").size());
  REQUIRE(run_heed(words + Words{"--tokens=last"}, "When Mary went\n\nJohn gave\n").status == 0);
  const std::vector<float> last = saved_tensor(file, "activations");
  REQUIRE(last.size() == 3 * 8);
  CHECK(last[0] == Approx(all[2 * 8]).margin(1e-5));
  CHECK(std::isnan(last[8]));
  CHECK(last.back() == Approx(all.back()).margin(1e-5));
  CHECK_THAT(refusal_of(words + Words{"--point=hidden", "a"}), ContainsSubstring("feed_forward_hidden"));
}

TEST_CASE("a steering vector turns one text's state into the other's") {
  const Scratch scratch;
  const std::string vector = scratch / "v.safetensors";
  REQUIRE(run_heed({"activations", tiny_gpt2, "--layer=1", "--tokens=last", "When Mary", "--minus",
                    scratch.write("b.txt", "John gave a\n"), "--output", vector})
              .status == 0);
  const auto best = [&](const Words& words) {
    return reported(Words{"predict", tiny_gpt2} + words)["predictions"][0]["top"][0];
  };
  const auto wanted = best({"When Mary"}), steered = best({"John gave a", "--steer", vector});
  CHECK(steered["id"] == wanted["id"]);
  CHECK(steered["logit"].get<double>() == Approx(wanted["logit"].get<double>()).margin(1e-4));
  CHECK(best({"John gave a", "--steer", vector + ":0"}) == best({"John gave a"}));

  // Decoding with a cache steers as one pass does.
  const Words strong{"--steer", vector + ":-3.5"};
  CHECK(reported(Words{"generate", tiny_gpt2, "John gave a", "--temperature=0", "--max-length=1"} + strong)["ids"][0] ==
        best(Words{"John gave a"} + strong)["id"]);

  CHECK_THAT(refusal_of({"predict", tiny_gpt2, "a", "--steer", vector + ":much"}), ContainsSubstring("FILE:SCALE"));
  CHECK_THAT(refusal_of({"predict", tiny_gpt2, "a", "--steer=analysis/data/gpt2/model.safetensors"}),
             ContainsSubstring("not named as a place"));
  CHECK_THAT(refusal_of({"predict", "--model=analysis/data/bert", "[MASK]", "--steer", vector}),
             ContainsSubstring("v.safetensors"));
  CHECK_THAT(refusal_of({"predict", tiny_gpt2, "a", "--steer", vector + ":2", "--format=json", "--output", vector}),
             ContainsSubstring("also the input"));
}

TEST_CASE("a circuit of all edges is the model, in every family") {
  const Words words =
      GENERATE(Words{tiny_gpt2, "When Mary went", "--against=When John went"},
               Words{"--model=analysis/data/bert", "Mary [MASK].", "--against=John [MASK]."},
               Words{"--model=store/data/t5", "a dog", "--against=a cat", "--after=the"},
               Words{"--model=store/data/marian", "a dog and a cat", "--against=a cat and a dog", "--after=the"});
  const Words command = Words{"circuit", "--answer=id:9", "--versus=id:10", "--steps=200"} + words;
  const auto whole = reported(command + Words{"--edges=100000"});
  CHECK(whole["circuit"].get<double>() == Approx(whole["full"].get<double>()).margin(1e-4));
  const double change = whole["full"].get<double>() - whole["corrupted"].get<double>();
  REQUIRE(std::abs(change) > 1e-3);
  const auto part = reported(command + Words{"--edges=3"});
  CHECK(part["edges"].size() <= 3);
  CHECK(part["circuit"].get<double>() != Approx(part["full"].get<double>()).margin(1e-5));
}

TEST_CASE("every kind of block can be explained, and its circuits tested") {
  const std::string name = GENERATE("gpt-neox", "gemma2", "gemma3", "olmo2", "phi3", "smollm3", "modernbert-text");
  CAPTURE(name);
  const Words words{"--model=store/data/architectures/" + name, "two children read o", "--against=two children read e",
                    "--answer=id:1", "--versus=id:2"};
  const auto shares = reported(Words{"heads"} + words);
  double sum = shares["embedding"].get<double>() + shares["biases"].get<double>();
  for (const char* part : {"heads", "feed_forward"})
    for (const auto& each : shares[part]) sum += each["direct"].get<double>();
  CHECK(sum == Approx(shares["logit_difference"].get<double>()).margin(1e-4));
  const auto whole = reported(Words{"circuit", "--edges=100000"} + words);
  CHECK(whole["circuit"].get<double>() == Approx(shares["logit_difference"].get<double>()).margin(1e-4));
  const auto tokens = reported({"explain", words[0], words[1], words[3], words[4]});
  sum = tokens["baseline"].get<double>();
  for (const auto& each : tokens["tokens"]) sum += each["score"].get<double>();
  CHECK(sum == Approx(tokens["value"].get<double>()).margin(0.02));
  const auto likely = reported({"explain", words[0], words[1], words[3], "--metric=probability"});
  const double from = likely["baseline"], to = likely["value"];
  sum = from;
  for (const auto& each : likely["tokens"]) sum += each["score"].get<double>();
  CHECK(sum == Approx(to).margin(0.01 * std::max(from, to)));
}

TEST_CASE("the mean over prompts that share their start is that of each alone") {
  const Scratch scratch;
  const Words rows{"When Mary went to,When John went to,Mary|John",
                   "When Mary and John gave,When Mary and Mary gave,Mary|John"};
  const auto run = [&](const std::string& command, const std::string& lines) {
    return reported({command, tiny_gpt2, "--metric=logit", command == "circuit" ? "--steps=3" : "--quiet", "--prompts",
                     scratch.write("p.csv", "text,against,answer\r\n" + lines + "\r\n")});
  };
  const auto mean_holds = [&](const std::string& command, const auto& figure) {
    CHECK(figure(run(command, rows[0] + "\r\n" + rows[1])) ==
          Approx((figure(run(command, rows[0])) + figure(run(command, rows[1]))) / 2).margin(1e-6));
  };
  mean_holds("circuit", [](const nlohmann::json& json) {
    double sum = 0;
    for (const auto& edge : json["edges"]) sum += edge["score"].get<double>();
    return sum;
  });
  mean_holds("patch", [](const nlohmann::json& json) { return json["patches"][2]["changes"][1].back().get<double>(); });
}

TEST_CASE("figures name their prompt and units, and users' text stays text") {
  const std::string text = "When <b>&Mary", other = "When <i>&Mary";
  const auto [words, unit] =
      GENERATE_COPY(std::pair{Words{"heads", text, "--answer=Mary", "--versus=John"}, ">logit difference<"},
                    std::pair{Words{"patch", text, "--answer=Mary|John"}, ">change in probability<"},
                    std::pair{Words{"circuit", text, "--answer=Mary", "--against", other}, ">edges in the circuit<"},
                    std::pair{Words{"explain", text}, ">added to the probability<"},
                    std::pair{Words{"compare", text, other}, ">change in weight<"});
  const std::string svg = run_heed(words + Words{tiny_gpt2, "--format=svg"}).out;
  CHECK_THAT(svg, ContainsSubstring(unit) && ContainsSubstring("When &lt;b&gt;&amp;Mary") && !ContainsSubstring("<b>"));
  CHECK(run_heed(words + Words{tiny_gpt2, "--format=png"}).out.starts_with("\x89PNG"));
  CHECK_THAT(run_heed(words + Words{tiny_gpt2}).out, ContainsSubstring(text));
}

TEST_CASE("--chat reads a text as the template spells it, in every command") {
  const Scratch scratch;
  std::filesystem::copy("analysis/data/gpt2", scratch / "chat");
  scratch.write("chat/chat_template.jinja", "{% for m in messages %}{{ m.content }} and {% endfor %}John");
  const std::string model = "--model=" + scratch / "chat", spelled = "When and Mary and John went";
  const Words chat{"Mary", "--chat", "--system=When", "--reply= went"};
  for (const Words& words : {Words{"attend"}, Words{"predict"}, Words{"heads", "--answer=to"},
                             Words{"patch", "--answer=to"}, Words{"explain"}})
    CHECK(reported(words + chat + Words{model}) == reported(words + Words{spelled, model}));
  const auto reply = reported(Words{"score", model} + chat);
  const auto next = reported({"patch", model, "When and Mary and John", "--answer= went", "--metric=probability"});
  CHECK(reply["tokens"] == 1);
  CHECK(std::exp(reply["log_probability"].get<double>()) == Approx(next["full"].get<double>()).epsilon(1e-4));
  CHECK_THAT(refusal_of({"predict", tiny_gpt2, "a", "--chat"}), ContainsSubstring("no chat template"));
  CHECK_THAT(refusal_of({"predict", model, "a", "--reply=b"}), ContainsSubstring("--reply needs --chat"));
}

TEST_CASE("a run keeps snapshots, and logs its best heads") {
  const Scratch scratch;
  std::string text;
  for (int i = 0; i < 3000; ++i) text += std::to_string(i * 7919 % 10007) + "\n";
  REQUIRE(run_heed({"train", "--text", scratch.write("a.txt", text), "--layers=1", "--width=16", "--context=32",
                    "--steps=8", "--valid-every=4", "--snapshot-every=4", "--keep=last", "--out", scratch / "run"})
              .status == 0);
  const auto changed_from = [&](const std::string& step) {
    return reported({"compare", "--model", scratch / ("run/snapshots/step-" + step), "--with", scratch / "run",
                     "1234"})["heads"][0]["change"]
        .get<double>();
  };
  CHECK(changed_from("0") > 0);
  CHECK(changed_from("4") > 0);
  CHECK(changed_from("8") == 0);
  const auto last = nlohmann::json::parse(lines_of(slurp(scratch / "run/log.jsonl")).back());
  // Attention is still about even, over 12 to 23 keys.
  for (const char* key : {"valid_induction", "valid_previous_token"})
    CHECK(last.at(key).get<double>() == Approx(0.07).margin(0.04));
  CHECK_THAT(slurp(scratch / "run/curves.svg"), ContainsSubstring("best induction score"));
}
