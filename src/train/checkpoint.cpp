#include "train/checkpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <heed/safetensors.hpp>

#include "store/formats/safetensors.hpp"
#include "support/json.hpp"
#include "support/option_values.hpp"

namespace heed {
namespace {

constexpr std::string_view version = "2";

[[noreturn]] void refuse(const std::filesystem::path& file, std::string_view cause) {
  if (const std::string start = file.string() + ": "; cause.starts_with(start)) cause.remove_prefix(start.size());
  throw Error(fmt::format("{}: {}; to go on from the saved model instead, give its folder to --init with a new --out",
                          file.string(), cause));
}

const std::string& entry(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) throw Error(fmt::format("it has no '{}'", key));
  return found->second;
}

Json json_of(const Scores& scores) {
  Json json{{"step", scores.step}, {"loss", scores.loss}};
  for (const auto& [key, value] : scores.metrics) json[key] = value;
  return json;
}

std::optional<Scores> scores_from(const JsonObject& state, const std::string& name) {
  if (!state.has(name)) return std::nullopt;
  const auto json = state.get<JsonObject>(name);
  Scores scores{json.get<std::int64_t>("step"), json.get<double>("loss")};
  for (const std::string& key : json.keys()) {
    if (key != "step" && key != "loss") scores.metrics[key] = json.get<double>(key);
  }
  return scores;
}

/// Calls `visit(key, member)` for each number of a RunState.
void for_each_number(auto& state, const auto& visit) {
  visit("step", state.step);
  visit("target_tokens", state.target_tokens);
  visit("seconds", state.seconds);
  visit("elapsed", state.elapsed);
  visit("unlogged_loss", state.unlogged_loss);
  visit("unlogged_tokens", state.unlogged_tokens);
  visit("log_lines", state.log_lines);
  visit("validations_since_best", state.validations_since_best);
  visit("threads", state.threads);
}

RunState state_from(const JsonObject& object) {
  RunState state{.best = scores_from(object, "best"), .latest = scores_from(object, "latest")};
  for_each_number(state, [&]<class T>(const char* key, T& member) { member = object.get<T>(key); });
  for (const std::int64_t count :
       {state.step, state.target_tokens, state.unlogged_tokens, state.log_lines, state.validations_since_best}) {
    if (count < 0 || count > std::int64_t{1} << 48) throw Error(fmt::format("{} is not a possible count", count));
  }
  if (state.seconds < 0 || state.elapsed < 0) throw Error("its time is negative");
  return state;
}

/// A checkpoint names no setting that came after the heed that wrote it. This adds the values that such a run had.
void add_later_settings(Choices& saved) {
  Choices then;
  // Of the tasks, just translation has no context.
  if (!saved.has("context")) {
    then.set("token-dropout", 0.0);
    then.set("r-drop", 0.0);
    then.set("bidirectional", 0.0);
  }
  if (!saved.has("optimizer")) {
    then.set("optimizer", std::string("adamw"));
    then.set("precision", std::string("float32"));
    if (!saved.has("init")) then.set("blocks", std::string("original"));
  }
  saved.inherit(std::move(then));
}

RawTensors borrowed_tensors(const StateDict& state) {
  RawTensors tensors;
  for (const auto& [name, entry] : detail::raw(state)) {
    tensors[name] = {
        *dtype_named(entry.type), {entry.sizes.begin(), entry.sizes.end()}, [source = entry] { return source.read(); }};
  }
  return tensors;
}

/// Version 1 laid all parameters end to end, in the order of these keys.
std::vector<int> position_in_version_1(std::string_view name) {
  const std::vector<std::string_view> order{"source_embedding",
                                            "embedding",
                                            "encoder",
                                            "decoder",
                                            "output",
                                            "position_bias",
                                            "#",
                                            "self_attention_norm",
                                            "self_attention",
                                            "cross_attention_norm",
                                            "cross_attention",
                                            "feed_forward_norm",
                                            "feed_forward",
                                            "norm",
                                            "qkv",
                                            "q",
                                            "kv",
                                            "out",
                                            "up",
                                            "gate",
                                            "down",
                                            "weight",
                                            "bias"};
  std::vector<int> key;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('.'));
    const std::optional<int> layer = whole_number<int>(part);
    key.push_back(static_cast<int>(std::ranges::find(order, layer ? "#" : part) - order.begin()));
    key.push_back(layer.value_or(0));
    name.remove_prefix(std::min(name.size(), part.size() + 1));
  }
  return key;
}

}  // namespace

WeightMap weights_in(const StateDict& state, const std::string& prefix) {
  WeightMap weights;
  for (const auto& [name, tensor] : borrowed_tensors(state)) {
    if (name.starts_with(prefix)) weights[name.substr(prefix.size())] = as_floats(tensor);
  }
  return weights;
}

void save_checkpoint(const std::filesystem::path& file, const Choices& settings, const Digests& digests,
                     const RunState& state, const StateDict& tensors) {
  Json progress, sums = Json::object();
  for_each_number(state, [&](const char* key, auto member) { progress[key] = member; });
  if (state.best) progress["best"] = json_of(*state.best);
  if (state.latest) progress["latest"] = json_of(*state.latest);
  for (const auto& [part, digest] : digests) sums[part] = digest;
  write_safetensors(file, borrowed_tensors(tensors),
                    {{"checkpoint_version", std::string(version)},
                     {"settings", settings.to_json()},
                     {"digests", compact_json(sums)},
                     {"state", compact_json(progress)}},
                    Checksums::yes);
}

Checkpoint::Checkpoint(std::filesystem::path file) : file_(std::move(file)) {
  try {
    const Safetensors content = read_safetensors(file_);
    version_ = entry(content.metadata, "checkpoint_version");
    if (version_ != "1" && version_ != version) {
      throw Error(fmt::format("it has version {}, and this heed reads up to version {}", version_, version));
    }
    settings = Choices::from_json(entry(content.metadata, "settings"), "its settings");
    add_later_settings(settings);
    const JsonObject sums = JsonObject::parse(entry(content.metadata, "digests"));
    for (const std::string& part : sums.keys()) digests[part] = sums.get<std::string>(part);
    state = state_from(JsonObject::parse(entry(content.metadata, "state")));
  } catch (const std::exception& fault) {
    refuse(file_, fault.what());
  }
}

// The file is mapped for the call alone: a mapping would hold its disk space after the next checkpoint replaces it.
void Checkpoint::restore(const StateDict& tensors) const {
  try {
    version_ == "1" ? restore_version_1(tensors) : TensorFile(file_).load(tensors);
  } catch (const Error& fault) {
    refuse(file_, fault.what());
  }
}

void Checkpoint::restore_version_1(const StateDict& tensors) const {
  const std::map<std::string, std::string> vectors{{"optimizer.first_moment.", "first_moment"},
                                                   {"optimizer.second_moment.", "second_moment"},
                                                   {"average.values.", "average"}};
  std::map<std::string, std::map<std::vector<int>, const detail::StateEntry*>> parts;
  for (const auto& [name, entry] : detail::raw(tensors)) {
    if (name.ends_with(".steps")) {
      entry.write(&state.step);
      continue;
    }
    const auto vector =
        std::ranges::find_if(vectors, [&whole = name](const auto& each) { return whole.starts_with(each.first); });
    const bool is_parameter = vector == vectors.end();
    parts[is_parameter ? "parameters" : vector->second]
         [position_in_version_1(name.substr(is_parameter ? 0 : vector->first.size()))] = &entry;
  }
  const WeightMap stored = as_weights(read_safetensors(file_).tensors);
  for (const auto& [name, in_order] : parts) {
    std::int64_t count = 0;
    for (const auto& [position, entry] : in_order) count += static_cast<std::int64_t>(entry->bytes / sizeof(float));
    if (!stored.contains(name) || stored.at(name).shape != Dimensions{count}) {
      throw Error(fmt::format("it has no '{}' for a model of {} parameters", name, count));
    }
    const std::shared_ptr<const float> values = stored.at(name).read();
    const float* next = values.get();
    for (const auto& [position, entry] : in_order) {
      entry->write(next);
      next += entry->bytes / sizeof(float);
    }
  }
}

}  // namespace heed
