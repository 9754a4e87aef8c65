// The handles on a model of one stack.
#include <heed/language_model.hpp>

#include <utility>

#include "inference/text/prompt.hpp"
#include "store/model_folder.hpp"

namespace heed {

TextModel::TextModel(const std::string& model, const LoadOptions& options)
    : model_(new LoadedModel({&model, 1}, {Family::decoder, Family::encoder}, options)) {}

LanguageModel::LanguageModel(const std::string& model, const LoadOptions& options)
    : TextModel(ensemble({model}, options)) {}

LanguageModel::LanguageModel(const TextModel& model) : TextModel(model) {
  require_family(model_->config.family, {Family::decoder}, model_->name);
}

LanguageModel LanguageModel::ensemble(const std::vector<std::string>& models, const LoadOptions& options) {
  return LanguageModel(
      TextModel(std::make_shared<LoadedModel>(models, std::initializer_list<Family>{Family::decoder}, options)));
}

AttentionKind TextModel::kind() const { return model_->last_stack(); }
int TextModel::layers() const { return model_->config.layers; }
int TextModel::heads() const { return model_->config.heads; }
int TextModel::context() const { return model_->context(); }
const std::vector<std::string>& TextModel::warnings() const { return model_->warnings; }
std::vector<Token> TextModel::encode(const TextOrPair& input) const { return inference::encode(*model_, input).ids; }

void TextModel::ablate(std::vector<HeadId> heads) {
  conditions_ = ConditionedModel(model_, {{}, std::move(heads), conditions_.interventions}).conditions();
}

void TextModel::intervene(std::vector<Intervention> interventions) {
  conditions_ = ConditionedModel(model_, {{}, conditions_.ablated, std::move(interventions)}).conditions();
}

Predictions TextModel::predict(const TextOrPair& input, int top) const { return predict({&input, 1}, top).front(); }

std::vector<Predictions> TextModel::predict(std::span<const TextOrPair> inputs, int top) const {
  const ConditionedModel model(*this);
  std::vector<inference::Prompt> prompts(inputs.size());
  model->parallel_for_small(inputs.size(),
                            [&](std::size_t i) { prompts[i] = inference::read_to_predict(model, inputs[i]); });
  return inference::predict(model, prompts, top);
}

AttentionMaps TextModel::attention(const TextOrPair& input, const AttendOptions& options) const {
  return inference::attention(ConditionedModel(*this), input, options);
}

}  // namespace heed
