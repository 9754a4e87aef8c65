#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "destination.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "store/formats/safetensors.hpp"
#include "support/json.hpp"

namespace heed::cli {
namespace {

template <class T>
std::string_view bytes_in(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A safetensors file whose rows are written as they come. The header, which counts them, has its room kept.
class ActivationFile {
 public:
  ActivationFile(Destination& destination, Dimensions row) : destination_(destination), row_(std::move(row)) {
    destination_.write(std::string(header_bytes, ' '));
  }

  /// Of one text. There is an id for each row.
  void add(const std::vector<float>& rows, const Tokens& ids) {
    destination_.write(bytes_in(rows));
    ids_.insert(ids_.end(), ids.begin(), ids.end());
    offsets_.push_back(static_cast<std::int32_t>(ids_.size()));
    if (ids_.size() > std::numeric_limits<std::int32_t>::max())
      throw Error("a file holds at most 2^31 tokens; split the input");
  }

  void finish(const ProbeSite& site, bool lists_tokens) {
    Json header{{"__metadata__", {{"site", name_of(site)}}}};
    std::size_t end = 0;
    const auto describe = [&](const char* name, const char* type, const Dimensions& shape) {
      const std::size_t begin = std::exchange(end, end + 4 * element_count(shape));
      header[name] = {{"dtype", type}, {"shape", shape}, {"data_offsets", {begin, end}}};
    };
    row_.insert(row_.begin(), lists_tokens ? std::ssize(ids_) : std::ssize(offsets_) - 1);
    describe("activations", "F32", row_);
    if (lists_tokens) {
      describe("ids", "I32", {std::ssize(ids_)});
      describe("offsets", "I32", {std::ssize(offsets_)});
      destination_.write(bytes_in(ids_));
      destination_.write(bytes_in(offsets_));
    }
    destination_.rewind();
    destination_.write(bytes_in(std::vector{header_bytes - sizeof(std::uint64_t)}));
    destination_.write(header.dump());
    destination_.commit();
  }

 private:
  static constexpr std::uint64_t header_bytes = 1024;

  Destination& destination_;
  Dimensions row_;
  std::vector<std::int32_t> ids_, offsets_{0};
};

ProbeSite site_from(const Arguments& arguments, const LoadedModel& model) {
  ProbeSite site{model.last_stack(), 0, point_from(arguments.text("point"))};
  if (arguments.has("kind")) site.kind = kinds_of(model.config.family, arguments.text("kind")).front();
  const int layers = site.point == ProbePoint::embeddings ? 1 : model.layers(site.kind);
  site.layer = arguments.optional_integer("layer").value_or(layers / 2);
  if (site.layer < 0) site.layer += layers;
  return site;
}

void write_activations(const Arguments& arguments, const ConditionedModel& model, const ProbeSite& site,
                       const inspect::NextPrompt& next, Destination& destination) {
  const auto [heads, features] = model->shape_at(site);
  const std::size_t width = static_cast<std::size_t>(heads) * features;
  const std::string tokens = arguments.optional_text("tokens").value_or("all");
  ActivationFile file(destination, site.has_heads() ? Dimensions{heads, features} : Dimensions{features});
  inspect::for_each_activations(
      model, {&site, 1}, next, [&](const inference::Prompt& prompt, std::span<const std::vector<float>> found) {
        if (tokens == "all") return file.add(found[0], inspect::tokens_at(*model, site, prompt));
        if (found[0].empty()) return file.add(std::vector(width, std::numeric_limits<float>::quiet_NaN()), {});
        file.add(inspect::summarised(site, found[0], width,
                                     tokens == "last" ? inspect::Summary::last : inspect::Summary::mean),
                 {});
      });
  file.finish(site, tokens == "all");
}

void write_steering_vector(const Arguments& arguments, const ConditionedModel& model, const ProbeSite& site,
                           const inspect::NextPrompt& next, const Destination& destination) {
  const inspect::Summary summary =
      arguments.optional_text("tokens") == "last" ? inspect::Summary::last : inspect::Summary::mean;
  std::vector<float> vector = inspect::mean_activations(model, {&site, 1}, next, summary).at(site);
  std::ranges::transform(vector, means_over(arguments.text("minus"), arguments, model, {&site, 1}, summary).at(site),
                         vector.begin(), std::minus());
  write_safetensors(destination.path(), WeightMap{{name_of(site), owned_tensor({std::ssize(vector)}, vector)}});
}

void run_activations(const Arguments& arguments) {
  const bool steers = arguments.has("minus");
  if (steers && arguments.optional_text("tokens") == "all")
    throw UsageError("a steering vector is made from --tokens mean or last");
  if (output_extension(arguments) != ".safetensors") throw UsageError("the name of --output must end in .safetensors");
  Destination destination(arguments);
  if (destination.path().empty()) throw UsageError("--output must be a file");
  PairedInput input(arguments, second_text_option(arguments, {"target", "pair", "reply"}),
                    operands_for(family_of(arguments)));
  const ConditionedModel model = load_model(arguments);
  const ProbeSite site = site_from(arguments, *model);
  Progress progress(progress_style(arguments));
  FailedTexts failed;
  std::size_t done = 0;
  const auto next = [&](inference::Prompt& prompt) {
    const std::vector<TextOrPair> texts = input.next();
    if (texts.empty() && done == 0) throw Error("there is no text; pass TEXT, --input or lines on stdin");
    if (texts.empty()) return false;
    progress.update(input.fraction_read(), fmt::format("{} texts", ++done));
    try {
      prompt = prompt_for(model, {&site, 1}, texts.front());
    } catch (const Error& error) {
      if (dynamic_cast<const UsageError*>(&error) != nullptr) throw;
      if (steers) throw Error(input.location() + ": " + error.what());
      progress.clear();
      failed.add(done, input.location(), error.what());
      prompt = {};
    }
    return true;
  };
  steers ? write_steering_vector(arguments, model, site, next, destination)
         : write_activations(arguments, model, site, next, destination);
  failed.finish();
}

}  // namespace

Command activations_command() {
  return {
      .name = "activations",
      .summary = "Save hidden states, or make a steering vector from two files of texts",
      .usage = {"--model MODEL [TEXT... | --input FILE] [--point NAME] [--layer N] --output FILE.safetensors",
                "--model MODEL --input FILE --minus FILE [--layer N] --output FILE.safetensors"},
      .description =
          "Writes the tensor `activations`, with a row for each token, and `ids` and `offsets`: text i has the rows "
          "from offsets[i] up to "
          "offsets[i + 1].\nWith --minus it writes the difference between the two files' means, which --steer adds in "
          "other commands.",
      .takes_operands = true,
      .options = joined(
          {{model_option().required(), input_option(), input_column_option(), whole_option(),
            file("minus", "Make a steering vector: the input's mean less that of these texts"), target_text_option()},
           reading_options(),
           {text("point", "NAME", "Where in a layer")
                .offering({point_names.begin(), point_names.end()})
                .by_default("residual_post")
                .under("What to save"),
            integer("layer", "From 0; -1 is the last (default: the middle one)", -10000),
            choice("kind", {"cross", "encoder", "decoder"}, "Which layers of a translation model (default: decoder)"),
            choice("tokens", {"all", "last", "mean"},
                   "A row for each token, or one for each text (default: all, or with --minus mean)"),
            file("output", "The safetensors file").or_letter('o').required().under("Output"), quiet_option()}}),
      .examples =
          {
              {"The residual stream after layer 6",
               "heed activations --model openai-community/gpt2 --input texts.txt --layer 6 -o states.safetensors"},
              {"A steering vector",
               "heed activations --model openai-community/gpt2 --input happy.txt --minus sad.txt -o happy.safetensors"},
              {"Use it", R"(heed generate --model openai-community/gpt2 --steer happy.safetensors:2 "Today was")"},
          },
      .run = run_activations,
  };
}

}  // namespace heed::cli
