// A synthetic English-German corpus, for trying heed without any files.
#pragma once

#include <vector>

#include "data/corpus.hpp"

namespace heed {

/// Sentences from a small grammar. The German has verb-final clauses, inversion, and agreement in gender, case and
/// number. No sentence occurs twice, in one part or across them, and every call gives the same.
struct DemoCorpus {
  std::vector<TextPair> training;
  std::vector<TextPair> validation;
  std::vector<TextPair> unseen;
};

DemoCorpus demo_corpus();

}  // namespace heed
