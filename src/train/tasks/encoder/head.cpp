#include "train/tasks/encoder/head.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inference/text/classify.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"
#include "train/tasks/encoder/split.hpp"
#include "train/tasks/random.hpp"

namespace heed {
namespace {

StoredTensor identity_matrix(int width) {
  std::vector<float> values(std::size_t{1} * width * width);
  for (std::size_t i = 0; i < values.size(); i += width + 1) values[i] = 1;
  return owned_tensor({width, width}, std::move(values));
}

std::vector<std::string> class_names(const LabelledTexts& data) {
  if (data.task == EncoderTask::embed) return {};
  if (data.task == EncoderTask::regress) return {"score"};
  if (data.task == EncoderTask::answer) return {"start", "end"};
  std::vector<std::string> labels = labels_of(data);
  const std::string file = data.texts.front().place.substr(0, data.texts.front().place.rfind(':'));
  if (data.task == EncoderTask::tag) {
    if (labels.empty()) throw Error(file + ": no word has a tag, so there is nothing to learn");
    std::vector<std::string> tags{"O"};
    for (const std::string& label : labels) tags.insert(tags.end(), {"B-" + label, "I-" + label});
    return tags;
  }
  if (labels.size() < 2) {
    throw Error(fmt::format(
        "{}: {}, and a classifier needs texts of two classes or more; check the column ({})", file,
        labels.empty() ? "no row has a label" : fmt::format("every row has the label '{}'", labels[0]), data.fields));
  }
  if (labels.size() > 20 && 10 * labels.size() > 9 * data.texts.size() && !data.has_several_labels) {
    throw Error(
        fmt::format("{}: {} rows have {} different labels, so these are not classes; check the column ({}), or "
                    "pass --task embed for pairs of texts",
                    file, data.texts.size(), labels.size(), data.fields));
  }
  return labels;
}

/// The logits that give each class its share of the data.
std::vector<float> prior_logits(const LabelledTexts& data, const std::vector<std::string>& names) {
  std::vector<float> logits(names.size());
  // Most words are outside any entity.
  if (data.task == EncoderTask::tag) logits[0] = std::log(static_cast<float>(4 * names.size()));
  if (data.task != EncoderTask::classify) return logits;
  std::map<std::string, double> counts;
  for (const LabelledText& text : data.texts) {
    for (const std::string& label : text.labels) ++counts[label_key(label)];
  }
  const auto rows = static_cast<double>(data.texts.size());
  std::ranges::transform(names, logits.begin(), [&](const std::string& name) {
    const double count = counts[label_key(name)];
    return std::log(count /
                    (data.has_several_labels ? std::max(rows - count, 1.0) : rows / static_cast<double>(names.size())));
  });
  return logits;
}

}  // namespace

bool fit_head(StoredModel& model, const LabelledTexts& data) {
  const ModelConfig before = model.config;
  ModelConfig& config = model.config;
  config.head = data.task == EncoderTask::embed                                     ? EncoderHead::none
                : data.task == EncoderTask::tag || data.task == EncoderTask::answer ? EncoderHead::token_classes
                : model.published_as == "distilbert"                                ? EncoderHead::text_class_relu
                                                                                    : EncoderHead::text_class;
  config.class_scores = data.task == EncoderTask::regress  ? ClassScores::raw
                        : data.task == EncoderTask::answer ? ClassScores::span
                        : data.has_several_labels          ? ClassScores::sigmoid
                                                           : ClassScores::softmax;
  if (data.task == EncoderTask::embed) {
    model.embedding = model.embedding.value_or(EmbeddingSettings{.normalize = true});
  } else {
    model.embedding.reset();
  }
  model.text_columns = data.text_columns;
  model.label_columns = data.label_columns;

  const std::vector<std::string> names = class_names(data);
  std::set<std::string> known;
  for (const std::string& label : model.labels) known.insert(label_key(label));
  const bool has_names =
      std::ranges::all_of(names, [&](const std::string& name) { return known.contains(label_key(name)); });
  if (config == before && has_names && data.task != EncoderTask::regress) return false;

  model.labels = names;
  config.classes = static_cast<int>(names.size());
  const WeightMap earlier = std::exchange(model.weights, {});
  for (const auto& [name, shape, multiplies, is_linear] : summarize(config).parameters) {
    const bool is_new =
        name.starts_with("classifier.") ||
        (name.starts_with("head.") && (config.head_norm ? !earlier.contains(name) : config.head != before.head));
    model.weights[name] = !is_new                       ? earlier.at(name)
                          : name == "head.dense.weight" ? identity_matrix(config.width)
                          : name == "head.norm.weight"  ? owned_tensor(shape, std::vector<float>(config.width, 1))
                          : name == "classifier.bias"   ? owned_tensor(shape, prior_logits(data, names))
                                                        : owned_tensor(shape, std::vector<float>(element_count(shape)));
  }
  return true;
}

void start_from_centroids(StoredModel& model, const LabelledTexts& data, ThreadPool& pool, const LoadOptions& options) {
  const int width = model.config.width, classes = model.config.classes;
  // With the identity for its last layer, the model gives its features as logits.
  StoredModel bare = model;
  bare.config.classes = width;
  bare.weights["classifier.weight"] = identity_matrix(width);
  bare.weights["classifier.bias"] = owned_tensor({width}, std::vector<float>(width));
  const ConditionedModel loaded(std::make_shared<LoadedModel>(bare, pool, options));

  std::map<std::string, int> ids;
  for (int id = 0; id < classes; ++id) ids[label_key(model.labels[id])] = id;
  std::vector<std::size_t> order(data.texts.size());
  std::iota(order.begin(), order.end(), 0);
  Random(1).shuffle(order);
  const std::size_t most_tokens = std::max(160, 10'000 / classes);  // of each class
  std::vector<std::size_t> tokens(classes), counts(classes), sampled;
  std::vector<Encoding> texts;
  for (const std::size_t i : order) {
    const int id = ids.at(label_key(data.texts[i].labels.front()));
    if (tokens[id] >= most_tokens) continue;
    tokens[id] +=
        texts.emplace_back(inference::encode_windowed(*loaded, {data.texts[i].text, data.texts[i].pair})).ids.size();
    ++counts[id];
    sampled.push_back(id);
  }
  std::vector<float> centroids(std::size_t{1} * classes * width), centre(width);
  for (std::size_t i = 0; const std::vector<float>& features : inference::class_logits(loaded, texts)) {
    const std::size_t id = sampled[i++];
    for (int at = 0; at < width; ++at) {
      centroids[id * width + at] += features[at] / static_cast<float>(counts[id]);
      centre[at] += features[at] / static_cast<float>(counts[id] * classes);
    }
  }

  // A logit is minus half the squared distance to the centroid, scaled so that the right class has a fair lead.
  // Where the centroids lie close together, the size of a feature bounds the scale, or dropout would swamp the logits.
  const auto squared_length = [&] {
    return std::inner_product(centroids.begin(), centroids.end(), centroids.begin(), 1e-12);
  };
  const double feature_square = squared_length() / static_cast<double>(centroids.size());
  for (std::size_t at = 0; at < centroids.size(); ++at) centroids[at] -= centre[at % width];
  const auto scale = static_cast<float>(1 / (squared_length() / (classes * std::log(classes)) + feature_square));
  std::vector<float> bias = prior_logits(data, model.labels);
  for (std::size_t at = 0; at < centroids.size(); ++at) {
    bias[at / width] -= scale * centroids[at] * (centre[at % width] + centroids[at] / 2);
    centroids[at] *= scale;
  }
  model.weights["classifier.weight"] = owned_tensor({classes, width}, std::move(centroids));
  model.weights["classifier.bias"] = owned_tensor({classes}, std::move(bias));
}

}  // namespace heed
