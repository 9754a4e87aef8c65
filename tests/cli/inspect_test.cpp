// heed attend, align and heads.
#include <algorithm>
#include <numeric>

#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "strings.hpp"
#include "support/printable.hpp"
#include "tiny_model.hpp"

using namespace heed::test;

namespace {

Outcome attend(Words arguments, std::string_view input = "", const Launch& launch = {}) {
  arguments.insert(arguments.begin(), {"attend", "--model", tiny_model()});
  return run_heed(arguments, input, launch);
}

nlohmann::json attend_json(Words arguments) {
  arguments.emplace_back("--format=json");
  return nlohmann::json::parse(attend(arguments).out);
}

Outcome on_pairs(const std::string& command, const NumeralText& text, Words arguments = {}) {
  const Scratch scratch;
  arguments.insert(arguments.begin(), {command, "--model", tiny_model(), "--source", scratch.write("a.en", text.source),
                                       "--target", scratch.write("a.de", text.target)});
  return run_heed(arguments);
}

/// Each word linked to the one in the same place.
std::string straight_links(const std::string& text, int base = 0) {
  std::string links;
  for (const std::string& line : lines_of(text)) {
    for (int i = 0; i <= std::ranges::count(line, ' '); ++i) {
      links += (i > 0 ? " " : "") + std::to_string(base + i) + "-" + std::to_string(base + i);
    }
    links += '\n';
  }
  return links;
}

double error_rate(const Outcome& outcome) { return std::stod(outcome.err.substr(outcome.err.find("AER") + 3)); }

}  // namespace

TEST_CASE("attend shows the translation and a labelled map, with colour only on request when piped") {
  const Outcome outcome = attend({"three one seven"}, "", {.environment = {{"COLORTERM", "truecolor"}}});
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  CHECK_THAT(outcome.out, ContainsSubstring("target   drei eins sieben") && ContainsSubstring("Cross-attention") &&
                              ContainsSubstring("legend") && !ContainsSubstring("\x1b"));
  CHECK(attend({}, "three one seven\n\n").out == outcome.out);
  CHECK_THAT(attend({"--color=always", "one two"}).out, ContainsSubstring("\x1b[48;"));
  CHECK_THAT(attend({"one \x1b[2J two"}).out, ContainsSubstring("\\x1b[2J") && !ContainsSubstring("\x1b"));
}

TEST_CASE("attend fits COLUMNS") {
  const std::string view = GENERATE("--kind=all", "--overview", "--numbers");
  const std::string text = "one two three four five six seven eight nine ten one two";
  const Words lines = lines_of(attend({view, text, "--target", text}, "", {.environment = {{"COLUMNS", "30"}}}).out);
  REQUIRE(lines.size() > 20);
  CHECK(std::ranges::all_of(lines, [](const std::string& line) { return heed::display_width(line) <= 30; }));
}

TEST_CASE("attend's JSON is indexed by layer, head, query and key, and its rows sum to 1") {
  const std::string weights = GENERATE("raw", "norm", "rollout");
  const nlohmann::json maps = attend_json({"one two three", "--target", "zehn neun", "--weights", weights});
  REQUIRE(maps.at("source").size() == 4);
  REQUIRE(maps.at("target").size() == 3);
  for (const auto& [kind, queries, keys] : {std::tuple{"encoder", 4U, 4U}, {"decoder", 3U, 3U}, {"cross", 3U, 4U}}) {
    REQUIRE(maps.at(kind).size() == 2);
    REQUIRE(maps[kind][1].size() == 2);
    REQUIRE(maps[kind][1][1].size() == queries);
    for (const nlohmann::json& row : maps[kind][1][1]) {
      const std::vector<double> values = row;
      CHECK(values.size() == keys);
      CHECK(std::accumulate(values.begin(), values.end(), 0.0) == Approx(1));
    }
  }
  CHECK(maps["decoder"][0][0][1][2] == 0);
}

TEST_CASE("attend's options reach the maps") {
  const nlohmann::json plain = attend_json({"one two", "--target=eins zwei"});
  CHECK(attend_json({"one two"}) == plain);
  CHECK(attend_json({"one two", "--weights=norm"}).at("cross") != plain.at("cross"));
  CHECK_FALSE(attend_json({"one two", "--kind=encoder"}).contains("cross"));
  CHECK(attend_json({"one two", "--prefix=ten"}).at("source").size() == 4);
  CHECK(attend_json({"one two", "--prefix=ten", "--hide-special"}).at("source").size() == 2);

  const nlohmann::json ablated = attend_json({"one two", "--target=eins zwei", "--ablate=encoder:0:1"});
  CHECK(ablated.at("encoder")[0] == plain.at("encoder")[0]);
  CHECK(ablated.at("encoder")[1] != plain.at("encoder")[1]);
}

TEST_CASE("attend's format follows the extension, and a failure leaves the old file") {
  const Scratch scratch;
  for (const auto& [name, sign] : {std::pair{"a.svg", "<svg"},
                                   {"a.HTML", "<!DOCTYPE html>"},
                                   {"a.json", "\"cross\":"},
                                   {"a.safetensors", "1.cross"},
                                   {"a.txt", "legend"}}) {
    CHECK(attend({"one two", "six five", "--output", scratch / name}).out.empty());
    const std::string written = slurp(scratch / name);
    CHECK_THAT(written, ContainsSubstring(sign));
    CHECK(attend({"one two", "--layer=9", "--output", scratch / name}).status == 2);
    CHECK(slurp(scratch / name) == written);
  }
  CHECK(attend({"one", "--output", scratch / "a.gif"}).status == 2);
  CHECK(attend({"--input", scratch / "a.txt", "--output", scratch / "a.txt"}).status == 2);
}

TEST_CASE("attend refuses what it cannot show") {
  CHECK_THAT(attend({"one", "--head=2"}).err, ContainsSubstring("heads 0 to 1"));
  CHECK(attend({"one", "--layer=-1"}).status == 2);
  CHECK(attend({"one", "two", "--target=eins"}).status == 2);
  CHECK(attend({}, "\n").status == 1);
  CHECK_THAT(attend({}, "one\n" + repeated("two ", 2000)).err,
             ContainsSubstring("standard input:2: the source has 2001 tokens"));
}

TEST_CASE("align finds the links of a word-for-word translation, and scores them") {
  const NumeralText text = numeral_text(60, 3);
  const Scratch scratch;
  const std::string gold = scratch.write("gold", straight_links(text.source, 1) + "\n");
  const Outcome outcome = on_pairs("align", text, {"--gold", gold, "--gold-base=1"});
  CHECK(outcome.status == 0);
  CHECK(lines_of(outcome.out).size() == 60);
  CHECK(error_rate(outcome) < 15);
  CHECK(on_pairs("align", text, {"--threads=1"}).out == outcome.out);
  CHECK(error_rate(on_pairs("align", text, {"--gold", scratch.write("own", outcome.out)})) == 0);
  CHECK(on_pairs("align", text, {"--step=input"}).out != on_pairs("align", text, {"--step=output"}).out);
  CHECK_THAT(on_pairs("align", text, {"--gold", gold}).err,
             ContainsSubstring("line 1") && ContainsSubstring("--gold-base 1"));
}

TEST_CASE("align keeps a line for a blank pair, and does not count the prefix") {
  CHECK(on_pairs("align", {"one\n\ntwo\n", "eins\nvier\nzwei\n"}, {"--prefix=ten nine"}).out == "0-0\n\n0-0\n");
  CHECK(on_pairs("align", {"one\ntwo\n", "eins\n"}).status == 1);
  CHECK(on_pairs("align", {"one\n", "eins\n"}, {"--layer=2"}).status == 2);
}

TEST_CASE("the losses of heads are those of score with and without --ablate") {
  const NumeralText text = numeral_text(30, 4);
  const nlohmann::json report = nlohmann::json::parse(on_pairs("heads", text, {"--format=json"}).out);
  const auto loss = [&](const Words& arguments) {
    double total = 0;
    for (const std::string& line : lines_of(on_pairs("score", text, arguments).out)) total -= std::stod(line);
    return total / report.at("target_tokens").get<double>();
  };
  REQUIRE(report.at("heads").size() == 12);
  const nlohmann::json& last = report["heads"].back();
  CHECK(report.at("loss").get<double>() == Approx(loss({})).margin(1e-4));
  CHECK(last.at("loss_rise").get<double>() == Approx(loss({"--ablate=cross:1:1"}) - loss({})).margin(1e-4));
  CHECK(last.at("loss_rise") != 0);
  CHECK(std::ranges::any_of(report["heads"], [](const nlohmann::json& head) { return head.at("role") == "aligned"; }));
}

TEST_CASE("heads prints tables, and says what it skipped") {
  const Outcome outcome =
      on_pairs("heads", {"one two\n\nsix ten\n", "eins zwei\nvier\nsechs zehn\n"}, {"--kind=cross", "--limit=2"});
  CHECK_THAT(outcome.out,
             ContainsSubstring("Pairs: 1.") && ContainsSubstring("cross:1:1") && !ContainsSubstring("encoder:"));
  CHECK_THAT(outcome.err, ContainsSubstring("skipped 1 of 2"));
  CHECK(on_pairs("heads", {"\n", "\n"}).status == 1);
}
