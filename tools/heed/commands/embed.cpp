#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "destination.hpp"
#include "inference/text/classify.hpp"
#include "inference/text/embed.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "store/model_folder.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t embedded_at_once = 2048;
constexpr std::size_t fewest_reranked = 50;

using Texts = std::vector<std::string>;

/// Calls `take(first, texts)` for each window of the input, where `first` is the number of its first text.
void for_each_window(const Arguments& arguments, TextInput& input,
                     const std::function<void(std::size_t, const Texts&)>& take) {
  Progress progress(input.is_typed() ? Progress::Style::silent : progress_style(arguments));
  std::size_t done = 0;
  for (Texts texts; !(texts = input.next_window(embedded_at_once)).empty();) {
    if (stdout_is_terminal()) progress.clear();
    take(done + 1, texts);
    done += texts.size();
    progress.update(input.fraction_read().value_or(-1), fmt::format("{} texts", done));
  }
}

/// Embeds texts, and in the end says how many were longer than the model reads.
class Embedder {
 public:
  Embedder(const Arguments& arguments, const ConditionedModel& model, EmbedOptions::Role role)
      : model_(model), options_{role, arguments.optional_text("prompt")} {}

  std::vector<TextEmbedding> operator()(const TextInput& input, std::size_t first, const Texts& texts) {
    std::vector<TextEmbedding> embeddings = inference::embed(model_, texts, options_);
    for (std::size_t i = 0; i < embeddings.size(); ++i) {
      if (embeddings[i].truncated)
        log_.add(input.location(first + i),
                 "the text is longer than the model reads, so this is the embedding of its start");
    }
    return embeddings;
  }

  void finish() const { log_.sum_up("--format json"); }

 private:
  const ConditionedModel& model_;
  EmbedOptions options_;
  WarningLog log_{3};
};

/// The header names the number of rows, so they wait in a temporary file.
class NpyRows {
 public:
  void add(std::span<const float> row) {
    ++count_;
    if (!file_ || std::fwrite(row.data(), sizeof(float), row.size(), file_.get()) != row.size())
      throw Error("cannot write the embeddings to a temporary file");
  }

  void write(Destination& destination, int width) {
    const std::string shape =
        fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", count_, width);
    destination.write(fmt::format("\x93NUMPY\x01{0:c}{1:c}{0:c}{2:117}\n", '\0', char{118}, shape));
    if (count_ == 0) return;
    if (std::fseek(file_.get(), 0, SEEK_SET) != 0) throw Error("cannot write the embeddings to a temporary file");
    std::string bytes(std::size_t{1} << 20, '\0');
    while (const std::size_t size = std::fread(bytes.data(), 1, bytes.size(), file_.get()))
      destination.write(std::string_view(bytes).substr(0, size));
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
  std::size_t count_ = 0;
};

void write_embeddings(const Arguments& arguments, const ConditionedModel& model, TextInput& input, bool as_npy,
                      Destination& destination) {
  Embedder embedder(arguments, model, EmbedOptions::Role::any);
  std::optional<NpyRows> rows;
  if (as_npy) rows.emplace();
  for_each_window(arguments, input, [&](std::size_t first, const Texts& texts) {
    std::string lines;
    for (std::size_t i = 0; const auto& [values, truncated] : embedder(input, first, texts)) {
      if (rows) {
        rows->add(values);
        continue;
      }
      std::string object = printable_json(Json{{"line", first + i}, {"text", texts[i]}, {"truncated", truncated}});
      add_json_array(object, "embedding", values, std::array{std::ssize(values)});
      lines += object + '\n';
      ++i;
    }
    destination.write(lines);
  });
  if (rows) rows->write(destination, model->config.width);
  embedder.finish();
}

struct Match {
  std::size_t line;
  std::string text;
  double score = 0;
};

bool is_cross_encoder(const LoadedModel& model) {
  return model.config.classes == 1 && model.config.predicted() == Predicted::text_class;
}

void rerank(const ConditionedModel& model, const std::string& query, std::span<Match> matches) {
  std::vector<Encoding> pairs(matches.size());
  model->parallel_for_small(pairs.size(), [&](std::size_t i) {
    pairs[i] = inference::encode_windowed(*model, {query, matches[i].text});
  });
  for (auto match = matches.begin(); const std::vector<float>& logits : inference::class_logits(model, pairs))
    match++->score = logits[0];
}

void keep_best(std::vector<Match>& matches, std::size_t count) {
  std::ranges::stable_sort(matches, std::greater(), &Match::score);
  if (matches.size() > count) matches.erase(matches.begin() + static_cast<std::ptrdiff_t>(count), matches.end());
}

std::vector<Match> nearest_texts(const Arguments& arguments, const ConditionedModel& model, TextInput& input) {
  const std::string& query = arguments.text("query");
  if (!is_utf8(query) || is_blank(query)) throw UsageError("--query needs a text in UTF-8");
  std::optional<ConditionedModel> reranker;
  if (arguments.has("rerank")) {
    const auto names = std::array{arguments.text("rerank")};
    reranker.emplace(
        std::make_shared<LoadedModel>(names, std::initializer_list<Family>{Family::encoder}, load_options(arguments)));
    if (!is_cross_encoder(**reranker))
      throw UsageError("--rerank takes a cross-encoder, which gives one score for a pair of texts");
  }
  const auto top = arguments.integer<std::size_t>("top");
  const TextEmbedding wanted =
      is_cross_encoder(*model) ? TextEmbedding() : inference::embed(model, {&query, 1}, {EmbedOptions::Role::query})[0];
  Embedder embedder(arguments, model, EmbedOptions::Role::document);
  std::vector<Match> best;
  for_each_window(arguments, input, [&](std::size_t first, const Texts& texts) {
    std::vector<Match> matches;
    for (const std::string& text : texts) matches.push_back({first + matches.size(), text});
    if (is_cross_encoder(*model)) {
      rerank(model, query, matches);
    } else {
      for (auto match = matches.begin(); const TextEmbedding& own : embedder(input, first, texts))
        match++->score = inference::cosine(wanted, own);
    }
    std::ranges::copy_if(matches, std::back_inserter(best), [](const Match& match) { return !is_blank(match.text); });
    keep_best(best, reranker ? std::max(fewest_reranked, 2 * top) : top);
  });
  embedder.finish();
  if (reranker) rerank(*reranker, query, best);
  keep_best(best, top);
  return best;
}

void run_embed(const Arguments& arguments) {
  require_family(family_of(arguments), {Family::encoder}, arguments.text("model"));
  const std::string format = output_format(arguments, {"json", "npy"});
  for (const char* option : {"top", "rerank"})
    if (arguments.has(option) && !arguments.has("query")) throw UsageError(fmt::format("--{} needs --query", option));
  TextInput input(arguments, Operands::whole);
  Destination destination(arguments);
  if (format == "npy" && (arguments.has("query") || destination.is_terminal()))
    throw UsageError("the format npy is for embeddings in a file; give --output and no --query");
  const ConditionedModel model = load_model(arguments);
  if (!arguments.has("query") && is_cross_encoder(*model))
    throw UsageError(model->name + " is a cross-encoder, which scores pairs and has no embeddings; give it a --query");
  if (!arguments.has("query")) write_embeddings(arguments, model, input, format == "npy", destination);
  for (const auto& [line, text, score] :
       arguments.has("query") ? nearest_texts(arguments, model, input) : std::vector<Match>()) {
    destination.write(
        format == "json" ? printable_json(Json{{"line", line}, {"text", text}, {"score", with_digits(score, 7)}}) + '\n'
                         : fmt::format("{:.4f}\t{}\t{}\n", score, line, printable(clean_text(text))));
  }
  destination.commit();
}

}  // namespace

Command embed_command() {
  Option reranker = model_option();
  reranker = {"rerank", "Score the 50 nearest texts again with this cross-encoder", reranker.takes,
              reranker.placeholder};
  return {
      .name = "embed",
      .summary = "Turn texts into vectors, or find those nearest to a query",
      .usage = {"--model MODEL [TEXT... | --input FILE] [--output FILE.npy] [OPTIONS]",
                "--model MODEL --query TEXT --input FILE [--top N] [--rerank MODEL] [OPTIONS]"},
      .description =
          "Gives each text's embedding as a line of JSON, or as a row of a NumPy array. It follows a "
          "sentence-transformers "
          "folder's pooling, prompts and length; any other encoder gives the mean of its last states.\n"
          "With --query it prints the nearest texts, each after its cosine and its number. A cross-encoder gives its "
          "logit instead.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              input_column_option(),
              whole_option(),
              encoding_option(),
              text("prompt", "TEXT", "Put this before each text, in place of the model's own prompt"),
              ablate_option(),
              ablate_mean_option(),
              steer_option(),
              precision_option(),
              device_option(),
              text("query", "TEXT", "Print the texts that are nearest to this one").under("Search"),
              integer("top", "How many to print", 1).by_default("5"),
              reranker,
              choice("format", {"text", "json", "npy"}, "Default: by the name of --output, else text").under("Output"),
              file("output", "Write here in place of stdout").or_letter('o'),
              quiet_option(),
          },
      .examples =
          {
              {"Embed each line of a file",
               "heed embed --model sentence-transformers/all-MiniLM-L6-v2 --input faq.txt --output faq.npy"},
              {"Search it",
               "heed embed --model sentence-transformers/all-MiniLM-L6-v2 --input faq.txt --query \"lost card\""},
          },
      .run = run_embed,
  };
}

}  // namespace heed::cli
