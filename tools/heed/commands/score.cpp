#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "inference/text/prompt.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "parallel_files.hpp"
#include "render/captions.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t window_pairs = 512;

std::vector<TextPair> pairs_to_score(const Arguments& arguments) {
  const Lines& texts = arguments.operands();
  if (texts.empty()) return pairs_from(arguments);
  for (const char* option : {"source", "target", "data", "columns"})
    if (arguments.has(option))
      throw UsageError(fmt::format("give the pair either on the command line or by --{}, not both", option));
  if (texts.size() != 2) throw UsageError("give one sentence and its translation, each in quotes");
  for (const std::string& text : texts) {
    if (!is_utf8(text)) throw UsageError("the pair is not UTF-8; put it in a file, and use --data and --encoding");
  }
  return {{texts[0], texts[1], 1}};
}

double in_millionths(double value) { return std::round(value * 1e6) / 1e6; }

/// A number would rank a blank row above every real one.
std::string blank_score(std::size_t line, bool json) {
  return json ? compact_json(Json{{"line", line}, {"log_probability", nullptr}, {"tokens", 0}}) + '\n' : "\n";
}

/// The text with each token on the colour of its surprise, and then a row for each.
std::string token_table(const TextScore& score, const AttentionMaps& text, const inspect::AnsiFormatter& ansi) {
  constexpr double most_nats = 12;
  const std::vector<std::string> captions = inspect::captions_of(inspect::as_typed(text.source, text.source_text), 100);
  std::string coloured, rows;
  double surprise = 0;
  const std::size_t unscored = score.tokens.size() - score.scored;
  for (std::size_t i = 0, done = 0; const ScoredToken& token : score.tokens) {
    const bool is_part = token.text.find("\\x") != std::string::npos;  // of a character
    rows += fmt::format("{:>10}\t{}\n", i < unscored ? "-" : fmt::format("{:.6f}", token.log_probability),
                        is_part ? captions[i] : printable(token.text));
    surprise -= token.log_probability;
    const std::size_t end = text.source[i++].end;
    if (end <= done || (i < text.source.size() && text.source[i].end == end)) continue;
    const std::string piece = text.source_text.substr(done, end - done),
                      shown = printable(replace_all(piece, "\n", "↵"));
    coloured += i <= unscored ? shown : ansi.written(std::min(surprise / most_nats, 1.0), shown).append(ansi.reset());
    if (piece.ends_with('\n')) coloured += '\n';
    done = end, surprise = 0;
  }
  rows += fmt::format("{:10.6f}\tin all\n\n", score.log_probability);
  return ansi.has_colour() ? rows.insert(0, coloured + "\n" + ansi.faint("lighter is more surprising") + "\n") : rows;
}

std::string text_score_json(std::size_t line, const TextScore& score, bool each) {
  Json json{{"line", line}, {"log_probability", in_millionths(score.log_probability)}, {"tokens", score.scored}};
  for (const ScoredToken& token : std::span(score.tokens).first(each ? score.tokens.size() : 0)) {
    const bool is_scored = &score.tokens.back() - &token < score.scored;
    const Json value = is_scored ? Json(in_millionths(token.log_probability)) : Json();
    json["each"].push_back({{"text", token.text}, {"id", token.id}, {"log_probability", value}});
  }
  return printable_json(json) + '\n';
}

void score_texts(const Arguments& arguments) {
  PairedInput input(arguments, "reply", Operands::whole);
  const LanguageModel model = load_language_model(arguments);
  ConditionedModel reader(model);
  reader.chat = chat_from(arguments);
  const inspect::AnsiFormatter ansi(colours_for(arguments, stdout_is_terminal()));
  const auto described = [&](const TextOrPair& text) {
    return inference::read_prompt(reader, text, std::numeric_limits<int>::max()).described;
  };
  std::size_t line = 0;
  for (auto texts = input.next(window_pairs); !texts.empty(); texts = input.next(window_pairs)) {
    std::vector<TextScore> scores;
    std::vector<std::string> plain;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      with_context(input.location(i), [&] {
        reader.chat ? scores.push_back(inference::score_turn(reader, texts[i]))
                    : void(model.encode(plain.emplace_back(texts[i].text)));
      });
    }
    if (!reader.chat) scores = model.score(plain);
    for (auto text = texts.begin(); const TextScore& score : scores) {
      const TextOrPair& own = *text++;
      ++line;
      if (reader.chat ? score.scored == 0 : own.text.empty()) {
        print(blank_score(line, arguments.text("format") == "json"));
        continue;
      }
      print(arguments.text("format") == "json" ? text_score_json(line, score, arguments.has("tokens"))
            : arguments.has("tokens")          ? token_table(score, described(own), ansi)
                                               : fmt::format("{:.6f}\n", score.log_probability));
    }
    flush_output();
  }
}

void score_pairs(const Arguments& arguments) {
  const std::vector<TextPair> pairs = pairs_to_score(arguments);
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  const bool json = arguments.text("format") == "json";

  Progress progress(progress_style(arguments));
  for (std::size_t done = 0; done < pairs.size();) {
    const std::size_t count = std::min(window_pairs, pairs.size() - done);
    progress.update(static_cast<double>(done) / static_cast<double>(pairs.size()), fmt::format("{} pairs", done));
    std::vector<PairScore> scores;
    try {
      const auto window = std::span(pairs).subspan(done, count);
      scores = translator.score(side_of(window, &TextPair::source), side_of(window, &TextPair::target), conditions);
    } catch (const PairTooLong& error) {
      if (!arguments.operands().empty()) throw;
      throw Error(fmt::format("{}, line {}: {}", pair_files(arguments), pairs[done + error.pair].line, error.what()));
    }
    if (stdout_is_terminal()) progress.clear();
    for (const auto& [log_probability, tokens] : scores) {
      const auto& [source, target, line] = pairs[done++];
      if (is_blank(source) && is_blank(target)) {
        print(blank_score(line, json));
        continue;
      }
      if (!std::isfinite(log_probability))
        throw Error(fmt::format("line {}: the score is not a number; the model's weights are damaged", line));
      print(json ? compact_json(
                       Json{{"line", line}, {"log_probability", in_millionths(log_probability)}, {"tokens", tokens}}) +
                       '\n'
                 : fmt::format("{:.6f}\n", log_probability));
    }
    flush_output();
  }
}

void run_score(const Arguments& arguments) {
  // The score of a file's name looks just like that of its text.
  for (const std::string& operand : arguments.operands()) {
    if (std::error_code absent; std::filesystem::is_regular_file(operand, absent))
      throw UsageError(fmt::format(
          "{} is a file, and operands are texts; to read files, pass --input, or --source and --target", operand));
  }
  // Operands are a pair for a translation model, and otherwise texts.
  family_of(arguments) == Family::encoder_decoder ? score_pairs(arguments) : score_texts(arguments);
}

}  // namespace

Command score_command() {
  return {
      .name = "score",
      .summary = "Say how likely a model finds a text or a translation",
      .usage = {"--model MODEL [TEXT... | --input FILE] [--tokens] [OPTIONS]",
                "--model MODEL --source FILE --target FILE [OPTIONS]", "--model MODEL --data FILE [OPTIONS]",
                "--model MODEL SOURCE TARGET [OPTIONS]"},
      .description =
          "Prints the natural logarithm of each target line's probability, given its source line. The end "
          "token is included.\nWith a language model, it is that of each text, after the model's start token; with "
          "--chat, that of the user's turn, or of --reply.",
      .takes_operands = true,
      .options = joined(
          {{model_option().required(), ensemble_option(), input_option().only_for({Family::decoder}),
            whole_option().only_for({Family::decoder}),
            flag("tokens", "With a language model, each token's log probability too").only_for({Family::decoder}),
            colour_option(), source_option().only_for({Family::encoder_decoder}),
            target_option().only_for({Family::encoder_decoder}), data_option().only_for({Family::encoder_decoder}),
            columns_option(),
            choice("format", {"text", "json"}, "json is one object a line, with the token count").by_default("text"),
            encoding_option(), chat_option(), system_option(), reply_option()},
           running_options(),
           {quiet_option()}}),
      .examples =
          {
              {"See which words surprise a language model",
               R"(heed score --model bard --tokens "To be, or not to be")"},
              {"Score one pair", R"(heed score --model en-de "A dog runs." "Ein Hund läuft.")"},
              {"Score a corpus", "heed score --model en-de --source test.en --target test.de"},
              {"The same without one head",
               "heed score --model en-de --source test.en --target test.de --ablate cross:2:1"},
          },
      .run = run_score,
  };
}

}  // namespace heed::cli
