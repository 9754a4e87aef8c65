// Takes a published encoder's states on with einsum: for each token of one text, the most similar token of another.
//
//   example-similarity google-bert/bert-base-multilingual-cased "The dog sleeps." "Der Hund schläft."
#include <iostream>

#include <heed/pretrained.hpp>
#include <heed/runtime.hpp>

using namespace heed;
using namespace heed::axes;

/// The last layer's states, each of length 1.
Tensor<float, Seq, Model> directions(const TextModel& model, const std::string& text) {
  const std::vector<Token> ids = model.encode(text);
  if (std::ssize(ids) > model.context()) throw Error("a text is longer than the model's context");
  const auto tokens = models::TokenIds<Seq>::from(ids, Batch(1), Seq(ids.size()));
  const auto states = encoder_of(model)(tokens).value().at<Batch>(0);
  return normalize<Model>(states);
}

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  if (arguments.size() != 4) throw UsageError("usage: example-similarity ENCODER TEXT TEXT");
  const TextModel model(arguments[1]);
  const Runtime runtime;

  const auto cosines = einsum<"query=seq model, key=seq model -> query key">(directions(model, arguments[2]),
                                                                             directions(model, arguments[3]));
  const auto nearest = argmax<Key>(cosines).to_vector();
  const auto highest = max<Key>(cosines).to_vector();

  const auto from = model.attention(arguments[2]).source, to = model.attention(arguments[3]).source;
  for (std::size_t i = 0; i < from.size(); ++i)
    std::cout << from[i].text << '\t' << to[nearest[i]].text << '\t' << highest[i] << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
