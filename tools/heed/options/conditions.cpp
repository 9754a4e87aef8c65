#include "options/conditions.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "store/formats/safetensors.hpp"
#include "support/errors.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

/// Takes `prefix:` off the start of `text`, if `named` knows it.
auto take_name(std::string& text, const auto& named) {
  const std::size_t colon = text.find(':');
  const auto found = named(text.substr(0, colon));
  if (found) text.erase(0, colon == std::string::npos ? colon : colon + 1);
  return found;
}

/// Takes a number off the end of `text` if `mark` stands before it. It is negative if it is no number from 0.
std::optional<int> take_number(std::string& text, char mark) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string::npos) return std::nullopt;
  const int number = whole_number<int>(text.substr(at + 1)).value_or(-1);
  text.erase(at);
  return number;
}

/// `[KIND:][POINT:]LAYER[:HEAD][@POSITION]`, with one of the first two. The model checks that it exists.
std::optional<Intervention> intervention_named(std::string text, AttentionKind usual) {
  const std::optional<AttentionKind> kind = take_name(text, kind_named);
  const std::optional<ProbePoint> point = take_name(text, point_named);
  const std::optional<int> position = take_number(text, '@'), head = take_number(text, ':');
  const int layer = whole_number<int>(text).value_or(-1);
  if ((!kind && !point) || std::min({layer, head.value_or(0), position.value_or(0)}) < 0) return std::nullopt;
  return Intervention{{kind.value_or(usual), layer, point.value_or(ProbePoint::heads)}, head, position};
}

void add_ablations(const Arguments& arguments, const ConditionedModel& model, Conditions& conditions) {
  const bool uses_mean = arguments.has("ablate-mean");
  if (uses_mean && !arguments.has("ablate"))
    throw UsageError("--ablate-mean needs --ablate, which says what to replace");
  std::vector<ProbeSite> sites;
  for (const std::string& list : arguments.all("ablate")) {
    for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
      end = std::min(list.find(',', start), list.size());
      const std::string name = list.substr(start, end - start);
      const std::optional<Intervention> each = intervention_named(name, model->last_stack());
      if (!each) {
        throw UsageError(
            fmt::format("--ablate takes KIND:LAYER:HEAD or KIND:LAYER, as in cross:2:1, or "
                        "[KIND:]POINT:LAYER[:HEAD][@POSITION], not '{}'; KIND is "
                        "encoder, decoder or cross, and POINT one of {}",
                        name, fmt::join(point_names, ", ")));
      }
      const auto [kind, layer, point] = each->site;
      if (point != ProbePoint::heads || each->position || uses_mean) {
        conditions.interventions.push_back(*each);
        if (std::ranges::count(sites, each->site) == 0) sites.push_back(each->site);
      } else if (each->head) {
        conditions.ablated.push_back({kind, layer, *each->head});
      } else {
        for (int head = 0; head < model->config.heads; ++head) conditions.ablated.push_back({kind, layer, head});
      }
    }
  }
  if (!uses_mean) return;
  model.under(conditions);
  const auto means = means_over(arguments.text("ablate-mean"), arguments, model, sites);
  for (Intervention& each : conditions.interventions) each.values = means.at(each.site);
}

void add_steering(std::string file, const LoadedModel& model, Conditions& conditions) {
  float scale = 1;
  if (const std::size_t colon = file.rfind(':'); colon != std::string::npos && !std::filesystem::exists(file)) {
    char* end = nullptr;
    scale = std::strtof(&file[colon + 1], &end);
    if (end == &file[colon + 1] || *end != '\0' || !std::isfinite(scale))
      throw UsageError(fmt::format("--steer takes FILE or FILE:SCALE, as in happy.safetensors:-2, not '{}'", file));
    file.erase(colon);
  }
  const WeightMap vectors = as_weights(read_safetensors(file).tensors);
  const auto fault = [&](std::string_view what) {
    return Error(
        fmt::format("{}: {}; make a steering vector for this model with heed activations --minus", file, what));
  };
  if (vectors.empty()) throw fault("it holds no tensor");
  for (const auto& [name, tensor] : vectors) {
    std::optional<Intervention> each = intervention_named(name, model.last_stack());
    if (!each)
      throw fault(
          fmt::format("its tensor '{}' is not named as a place in a model, such as decoder:residual_post:6", name));
    const auto [heads, features] = with_context(file, [&] { return model.shape_at(each->site); });
    const std::size_t count = element_count(tensor.shape);
    if (count != static_cast<std::size_t>(heads) * features)
      throw fault(fmt::format("{} has {} numbers, and the model {}", name, count, heads * features));
    const std::shared_ptr<const float> values = tensor.read();
    for (const float value : std::span(values.get(), count)) each->values.push_back(scale * value);
    if (!all_finite(each->values)) throw fault(name + " has numbers that are not finite");
    each->adds = true;
    conditions.interventions.push_back(*each);
  }
}

std::optional<std::string> given_text(const Arguments& arguments, std::string_view name) {
  if (!arguments.declares(name) || !arguments.has(name)) return std::nullopt;
  if (!is_utf8(arguments.text(name))) throw UsageError(fmt::format("--{} is not UTF-8", name));
  return arguments.text(name);
}

}  // namespace

Option ablate_option() {
  return text("ablate", "PLACES",
              "Zero-ablate a head, KIND:LAYER:HEAD; a layer's heads, KIND:LAYER; or any "
              "[KIND:]POINT:LAYER[:HEAD][@POSITION], such as "
              "feed_forward_output:9. Separate several with commas. KIND is encoder, decoder or cross; numbers start "
              "at 0")
      .repeatable();
}

Option ablate_mean_option() {
  return file("ablate-mean", "Ablate to the mean over the texts of this file, and not to zero");
}

Option steer_option() {
  Option option =
      file("steer", "Add a vector from heed activations --minus at every position, times SCALE (default: 1)")
          .repeatable();
  option.placeholder = "FILE[:SCALE]";
  return option;
}

Option chat_option() {
  return flag("chat", "Treat each text as a user's turn, in the model's chat template").only_for({Family::decoder});
}

Option system_option() { return text("system", "TEXT", "The system message of --chat").only_for({Family::decoder}); }

Option reply_option() {
  return text("reply", "TEXT", "With --chat, the start of the assistant's turn; give one for each text")
      .repeatable()
      .only_for({Family::decoder});
}

std::optional<std::vector<ChatMessage>> chat_from(const Arguments& arguments) {
  const bool chats = arguments.declares("chat") && arguments.has("chat");
  for (const char* option : {"system", "reply"})
    if (!chats && arguments.declares(option) && arguments.has(option))
      throw UsageError(fmt::format("--{} needs --chat", option));
  if (!chats) return std::nullopt;
  const std::optional<std::string> system = given_text(arguments, "system");
  return system ? std::vector<ChatMessage>{{"system", *system}} : std::vector<ChatMessage>();
}

ConditionedModel conditioned(const Arguments& arguments, const ConditionedModel& plain) {
  Conditions conditions{.prefix = given_text(arguments, "prefix")};
  ConditionedModel model = plain.under(conditions);
  model.chat = chat_from(arguments);
  add_ablations(arguments, model, conditions);
  for (const std::string& file : arguments.all("steer")) add_steering(file, *model, conditions);
  return model.under(conditions);
}

Conditions conditions_from(const Arguments& arguments, const Translator& translator) {
  return conditioned(arguments, ConditionedModel(translator, {})).conditions();
}

ProbePoint point_from(const std::string& name) {
  if (const std::optional<ProbePoint> point = point_named(name)) return *point;
  throw UsageError(fmt::format("there is no point '{}'; there are {}", name, fmt::join(point_names, ", ")));
}

inference::Prompt prompt_for(const ConditionedModel& model, std::span<const ProbeSite> sites, const TextOrPair& text) {
  if (is_blank(text.text)) return {};
  const bool needs_target =
      std::ranges::any_of(sites, [](const ProbeSite& site) { return site.kind != AttentionKind::encoder; });
  if (model->translates() && needs_target) return inference::read_or_translate(model, text, {});
  return inference::read_prompt(model, text, model->context());
}

std::map<ProbeSite, std::vector<float>> means_over(const std::string& file, const Arguments& arguments,
                                                   const ConditionedModel& model, std::span<const ProbeSite> sites,
                                                   inspect::Summary summary) {
  TextInput input(arguments, file);
  std::size_t count = 0, filled = 0;
  const auto next = [&](inference::Prompt& prompt) {
    std::string text;
    if (!input.next(text)) {
      if (filled == 0) throw Error(file + " has no text to take the mean over");
      return false;
    }
    prompt = with_context(input.location(++count), [&] { return prompt_for(model, sites, text); });
    filled += prompt.tokens.empty() ? 0 : 1;
    return true;
  };
  return inspect::mean_activations(model, sites, next, summary);
}

}  // namespace heed::cli
