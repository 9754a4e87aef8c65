// Translates a sentence, scores the result, and shows which source token each target token looked at most.
//
//   example-translate MODEL "A dog runs."
#include <iostream>
#include <string>
#include <vector>

#include <heed/translator.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  if (arguments.size() != 3) throw heed::UsageError("usage: example-translate MODEL TEXT");
  const heed::Translator translator(arguments[1]);
  const std::string& source = arguments[2];

  const heed::Translation translation = translator.translate(source, {.beam = 4, .n_best = 3});
  for (const heed::Hypothesis& hypothesis : translation.hypotheses) {
    std::cout << hypothesis.score << '\t' << hypothesis.text << '\n';
  }

  const heed::PairScore score = translator.score(std::vector{source}, std::vector{translation.text()}).front();
  std::cout << "log probability " << score.log_probability << " over " << score.tokens << " tokens\n";

  const heed::AttentionMaps maps = translator.attention(source, {.target = translation.text()});
  const heed::LayerAttention& layer = maps.cross.back();
  for (std::size_t query = 0; query < layer.queries; ++query) {
    std::size_t best = 0;
    for (std::size_t key = 1; key < layer.keys; ++key) {
      if (layer.weight(0, query, key) > layer.weight(0, query, best)) best = key;
    }
    std::cout << maps.target[query].text << " <- " << maps.source[best].text << '\n';
  }
} catch (const heed::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
