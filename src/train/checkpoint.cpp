#include "train/checkpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "store/formats/safetensors.hpp"
#include "support/json.hpp"

namespace heed {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scores, step, loss, bleu, exact_match)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, step, target_tokens, seconds, elapsed, unlogged_loss, unlogged_tokens,
                                   log_lines, validations_since_best, threads)

namespace {

using nlohmann::json;

constexpr std::string_view version = "1";

[[noreturn]] void refuse(const std::filesystem::path& file, std::string_view cause) {
  throw Error(fmt::format("{}: {}; to go on from the saved model instead, give its folder to --init with a new --out",
                          file.string(), cause));
}

const std::string& entry(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) throw Error(fmt::format("it has no '{}'", key));
  return found->second;
}

RunState state_from(const json& object) {
  auto state = object.get<RunState>();
  if (object.contains("best")) state.best = object["best"].get<Scores>();
  if (object.contains("latest")) state.latest = object["latest"].get<Scores>();
  for (const std::int64_t count :
       {state.step, state.target_tokens, state.unlogged_tokens, state.validations_since_best}) {
    if (count < 0 || count > std::int64_t{1} << 48) throw Error(fmt::format("{} is not a possible count", count));
  }
  if (state.seconds < 0 || state.elapsed < 0) throw Error("its time is negative");
  return state;
}

}  // namespace

void save_checkpoint(const std::filesystem::path& file, const TrainSettings& settings, const Digests& digests,
                     const RunState& state, const StateVectors& vectors) {
  json progress = state;
  if (state.best) progress["best"] = *state.best;
  if (state.latest) progress["latest"] = *state.latest;
  WeightMap tensors;
  for (const auto& [name, values] : vectors) tensors[name] = borrowed_tensor({std::ssize(values)}, values);
  write_safetensors(file, tensors,
                    {{"checkpoint_version", std::string(version)},
                     {"settings", settings_json(settings)},
                     {"digests", json(digests).dump()},
                     {"state", progress.dump()}});
}

Checkpoint::Checkpoint(std::filesystem::path file) : file_(std::move(file)) {
  const Safetensors content = read_safetensors(file_);
  try {
    if (const std::string& found = entry(content.metadata, "checkpoint_version"); found != version) {
      throw Error(fmt::format("it has version {}, and this heed reads version {}", found, version));
    }
    settings = parse_settings(entry(content.metadata, "settings"), "its settings");
    const auto parsed = [&](const char* key) {
      check_json_limits(entry(content.metadata, key));
      return json::parse(entry(content.metadata, key));
    };
    digests = parsed("digests").get<Digests>();
    state = state_from(parsed("state"));
  } catch (const std::exception& fault) {
    refuse(file_, fault.what());
  }
}

void Checkpoint::restore(const StateVectors& vectors) const {
  // Mapped for this call alone: a mapping would hold the file's disk space after the next checkpoint replaces it.
  const WeightMap stored = as_weights(read_safetensors(file_).tensors);
  for (const auto& [name, values] : vectors) {
    const auto found = stored.find(name);
    if (found == stored.end() || found->second.shape != Dimensions{std::ssize(values)}) {
      refuse(file_, fmt::format("it has no '{}' for a model of {} parameters", name, values.size()));
    }
    std::copy_n(found->second.read().get(), values.size(), values.begin());
  }
}

}  // namespace heed
