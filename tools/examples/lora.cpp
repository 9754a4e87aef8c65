// Teaches a published decoder one sentence, through low-rank adapters.
//
//     heed pull gpt2 && lora gpt2 "The capital of Mars is Olympus."
#include <iostream>

#include <heed/optim.hpp>
#include <heed/pretrained.hpp>
#include <heed/runtime.hpp>

using namespace heed;
using namespace heed::axes;

int main(int count, char** words) try {
  if (count != 3) throw UsageError("usage: lora MODEL SENTENCE");
  const std::vector<Token> ids = TextModel(words[1]).encode(words[2]);
  const Index length = std::ssize(ids);
  const Runtime runtime;
  const auto tokens = models::TokenIds<Seq>::from(ids, Batch{1}, Seq{length});

  nn::Parameters adapters;
  const auto gpt = load_pretrained<models::Decoder<>>(words[1], adapters, nn::LoraOptions{.rank = 4});
  optim::AdamW optimizer(adapters, {.learning_rate = 1e-3});
  for (int step = 1; step <= 20; ++step) {
    const auto logits = gpt.output()(gpt(slice<Seq>(tokens, 0, length - 1)));
    const auto loss = nn::cross_entropy<Vocab>(logits, slice<Seq>(tokens, 1, length));
    loss.backward();
    optimizer.step();
    std::cout << "step " << step << " loss " << loss.item() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
