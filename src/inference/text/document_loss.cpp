#include "inference/text/document_loss.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "inference/passes.hpp"
#include "tokenize/chat/conversation.hpp"

namespace heed::inference {
namespace {

struct LossSums {
  double nats = 0, bytes = 0;
  std::int64_t tokens = 0;
};

LossSums assistant_loss(const LanguageModel& model, const Documents& documents, const PerplexityOptions& options) {
  const int context = options.context != 0 ? options.context : std::min(model.context(), 2048);
  require_range("the context", context, 1, model.context());
  require_range("the stride", options.stride, 0, context);
  const ConditionedModel loaded(model);
  LossSums sums;
  std::vector<EncodedConversation> encoded;
  for (const std::vector<ChatMessage>& messages : documents.conversations) {
    encoded.push_back(encode_conversation(*loaded->tokenizer, messages));
    for (const auto& [role, content] : messages)
      sums.bytes += role == "assistant" ? static_cast<double>(content.size()) : 0;
  }

  std::vector<Input> windows;
  std::vector<bool> counts;  // for each label of each window
  for (const auto& [ids, is_assistant] : encoded) {
    for (std::size_t start = 0, done = 1; done<ids.size(); start += options.stride> 0 ? options.stride : context) {
      const std::size_t end = std::min(start + context + 1, ids.size());
      while (done < end && !is_assistant[done]) ++done;
      if (done < end) windows.push_back(window_input(std::span(ids).subspan(start, end - start), end - done));
      for (; done < end; ++done) counts.push_back(is_assistant[done]);
    }
  }
  for (auto is_counted = counts.begin();
       const std::vector<float>& window : score(loaded, windows, options.on_progress)) {
    for (const float log_probability : window) {
      if (!*is_counted++) continue;
      sums.nats -= log_probability;
      ++sums.tokens;
    }
  }
  return sums;
}

}  // namespace

Perplexity document_loss(const LanguageModel& model, const Documents& documents, const PerplexityOptions& options) {
  if (documents.conversations.empty()) return model.perplexity(documents.texts, options);
  LossSums sums = assistant_loss(model, documents, options);
  if (!documents.texts.empty()) {
    const Perplexity plain = model.perplexity(documents.texts, options);
    sums.nats += plain.loss * static_cast<double>(plain.tokens);
    sums.tokens += plain.tokens;
    for (const std::string& text : documents.texts) sums.bytes += static_cast<double>(text.size());
  }
  if (sums.tokens == 0) throw Error("there is nothing to predict, as the assistant's turns have no tokens");
  const double loss = sums.nats / static_cast<double>(sums.tokens);
  return {loss, std::exp(loss), sums.nats / std::numbers::ln2 / std::max(sums.bytes, 1.0), sums.tokens};
}

}  // namespace heed::inference
