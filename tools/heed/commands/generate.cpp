#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>
#include <utility>

#include "destination.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

GenerateOptions generate_options(const Arguments& arguments) {
  return {.max_length = arguments.optional_integer("max-length").value_or(0),
          .min_length = arguments.integer("min-length"),
          .temperature = arguments.optional_number<float>("temperature"),
          .top_k = arguments.optional_integer("top-k"),
          .top_p = arguments.optional_number<float>("top-p"),
          .min_p = arguments.optional_number<float>("min-p"),
          .repetition_penalty = arguments.optional_number<float>("repetition-penalty"),
          .stop = stop_strings(arguments),
          .samples = arguments.integer("samples"),
          .seed = arguments.optional_integer<std::uint64_t>("seed").value_or(std::random_device()()),
          .beam = arguments.optional_integer("beam"),
          .length_penalty = arguments.optional_number<float>("length-penalty"),
          .no_repeat_ngram = arguments.optional_integer("no-repeat-ngram"),
          .draft = !arguments.has("no-draft")};
}

/// Writes continuations in the format and to the place that were asked for.
class ContinuationWriter {
 public:
  ContinuationWriter(const Arguments& arguments, std::uint64_t seed)
      : json_(wants_json(arguments)),
        echo_(!arguments.has("chat") && !arguments.has("no-echo")),
        seed_(seed),
        destination_(arguments) {}

  /// Has the text of a single result written as it comes.
  void stream(GenerateOptions& options, const std::string& prompt) {
    if (json_) return;
    options.on_text = [this, &prompt](std::size_t, std::string_view text) { begin(prompt), write(text); };
  }

  void add(std::size_t line, const std::string& prompt, const Continuation& result) {
    if (json_) {
      constexpr std::array finishes{"length", "end_token", "stop_string"};
      return destination_.write(printable_json({{"line", line},
                                                {"prompt", prompt},
                                                {"text", result.text},
                                                {"ids", result.ids},
                                                {"finish", finishes.at(static_cast<std::size_t>(result.finish))},
                                                {"seed", seed_},
                                                {"warnings", result.warnings}}) +
                                '\n');
    }
    if (!is_open_) begin(prompt), write(result.text);
    write("\n");
    is_open_ = false;
  }

  void commit() { destination_.commit(); }

 private:
  void begin(const std::string& prompt) {
    if (std::exchange(is_open_, true)) return;
    if (std::exchange(has_written_, true) && echo_) write("---\n");
    if (echo_) write(prompt);
  }
  void write(std::string_view text) {
    destination_.write(destination_.is_terminal() ? printable_lines(text) : std::string(text));
  }

  bool json_, echo_, is_open_ = false, has_written_ = false;
  std::uint64_t seed_;
  Destination destination_;
};

/// Tells once of each habit that makes a continuation empty or odd.
class PromptHints {
 public:
  explicit PromptHints(const PipelineTokenizer& tokenizer)
      : of_chat_(!tokenizer.chat_template().empty()), of_space_(tokenizer.model_name() != "char") {}

  void consider(const std::string& prompt, const Continuation& result) {
    const bool asks = trim(prompt).ends_with('?') || trim(prompt).ends_with("？") || is_blank(result.text);
    if (asks && !is_blank(prompt) && std::exchange(of_chat_, false))
      warn("this model was tuned on conversations, and here only continues the text; for an answer, add --chat");
    if (prompt.ends_with(' ') && !prompt.ends_with("  ") && std::exchange(of_space_, false))
      warn("the prompt ends in a space, which this model reads as part of the next word; leave it out");
  }

 private:
  bool of_chat_, of_space_;  ///< whether the hint applies, and is yet to be given
};

void run_generate(const Arguments& arguments) {
  const GenerateOptions asked = generate_options(arguments);
  const bool chats = arguments.has("chat");
  if (chats && asked.samples > 1) throw UsageError("a conversation has one answer at a time; leave out --samples");
  TextInput input(arguments, Operands::whole);
  ContinuationWriter writer(arguments, asked.seed);
  const LanguageModel model = load_language_model(arguments);
  for (const std::string& warning : model.warnings()) warn(warning);
  model.generate(std::span<const std::string>(), asked);  // refuses wrong options before anyone has typed a line
  PromptHints hints(*ConditionedModel(model)->tokenizer);
  std::optional<Chat> chat;
  if (chats) chat.emplace(model, arguments.optional_text("system"));

  if (input.is_typed())
    std::fputs(
        chats ? "Type a message and press Enter. Ctrl-D ends.\n" : "Type a prompt and press Enter. Ctrl-D ends.\n",
        stderr);
  for (std::size_t done = 0;;) {
    std::vector<std::string> prompts = input.next_window(chats ? 1 : std::max(1, 64 / asked.samples));
    if (prompts.empty() && (done > 0 || chats || input.is_typed())) break;
    if (prompts.empty()) prompts.emplace_back();
    GenerateOptions options = asked;
    options.first_prompt = done;
    if (prompts.size() * asked.samples == 1) writer.stream(options, prompts.front());
    try {
      for (std::size_t i = 0; i < prompts.size() && !chats; ++i)
        with_context(input.location(done + i + 1), [&] { return model.encode(prompts[i]); });
    } catch (const Error& fault) {
      if (!input.is_typed()) throw;
      warn(fault.what());
      continue;
    }
    const auto results = chat ? std::vector{chat->reply(prompts.front(), options)} : model.generate(prompts, options);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::size_t line = done + i / asked.samples + 1;
      writer.add(line, prompts[i / asked.samples], results[i]);
      if (!chats) hints.consider(prompts[i / asked.samples], results[i]);
      for (const std::string& warning : results[i].warnings) warn(input.location(line) + ": " + warning);
    }
    done += prompts.size();
  }
  writer.commit();
}

}  // namespace

Command generate_command() {
  return {
      .name = "generate",
      .summary = "Continue a text, or chat, with a language model",
      .usage = {"--model MODEL [PROMPT... | --input FILE] [OPTIONS]"},
      .description =
          "Prints each prompt and its continuation, with a line of --- between results. With no PROMPT and no --input, "
          "each line of stdin is a prompt. Tokens are sampled, so each run differs, unless --temperature is 0. Lengths "
          "count new tokens, and may pass the model's context.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              ensemble_option(),
              input_option(),
              input_column_option(),
              whole_option(),
              encoding_option(),
              flag("chat", "Treat the prompts as the turns of one conversation, in the model's own template"),
              system_option(),
              ablate_option(),
              ablate_mean_option(),
              steer_option(),
              precision_option(),
              flag("no-draft", "Turn off prompt lookup decoding, which changes the speed and not the text"),
              device_option(),
              integer("max-length", "Maximum new tokens (default: the model's own, or 256)", 1, 1'000'000'000)
                  .under("Length"),
              integer("min-length", "Minimum new tokens before the end token", 0, 1'000'000'000).by_default("0"),
              stop_option(),
              integer("beam", "Search with a beam of this width in place of sampling; --samples gives the N best", 1,
                      limits::beam)
                  .under("Search"),
              length_penalty_option(),
              no_repeat_ngram_option(),
              repetition_penalty_option(),
              number("temperature", "0 is greedy; above 1 is more varied (default: the model's own, or 0.8)", 0,
                     limits::highest_temperature)
                  .under("Sampling"),
              integer("top-k", "Draw among the N likeliest tokens; 0 is all (default: the model's own, or 0)", 0),
              number("top-p",
                     "Draw among the likeliest tokens that add up to this probability (default: the model's own, or 1)",
                     0, 1),
              min_p_option(),
              integer("samples", "Continuations of each prompt", 1, 100'000).by_default("1"),
              integer("seed", "The same seed gives the same draws (default: a new one each time)", 0,
                      std::int64_t{1} << 48),
              file("output", "Write to this file, which appears when it is complete").or_letter('o').under("Output"),
              choice("format", {"text", "json"},
                     "json is one object a result (default: json for an --output that ends in .json or .jsonl)"),
              flag("no-echo", "Print the continuations alone, with nothing between them but a line break"),
          },
      .examples =
          {
              {"Go on from a prompt", "heed generate --model bard \"ROMEO:\""},
              {"The likeliest words, up to the end of the line",
               R"(heed generate --model openai-community/gpt2 --temperature 0 --stop '\n' "The capital of France is")"},
              {"The two best continuations that repeat no pair of tokens",
               R"(heed generate --model openai-community/gpt2 --beam 4 --samples 2 --no-repeat-ngram 2 "I enjoy")"},
              {"A conversation", "heed generate --model HuggingFaceTB/SmolLM2-135M-Instruct --chat"},
          },
      .run = run_generate,
  };
}

}  // namespace heed::cli
