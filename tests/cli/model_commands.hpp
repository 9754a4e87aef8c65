// A call of each command that runs a model, to compare devices on.
#pragma once

#include "run_heed.hpp"
#include "scratch.hpp"

namespace heed::test {

inline std::vector<Words> model_commands(const Scratch& scratch) {
  const std::string gpt2 = "--model=analysis/data/gpt2", bert = "--model=analysis/data/bert",
                    t5 = "--model=store/data/t5";
  const std::string pairs = "--data=" + scratch.write("pairs.tsv", "two children\tzwei kinder\na book\tein buch\n");
  return {{"generate", gpt2, "When Mary", "--seed=1", "--max-length=200", "--min-length=200", "--samples=2",
           "--precision=int8"},
          {"generate", gpt2, "When Mary", "--beam=40", "--max-length=3"},
          {"translate", t5, "--document", "two <b>children</b>", "a book"},
          {"score", t5, pairs, "--ablate=cross:0:1"},
          {"score", gpt2, "When Mary", "--tokens"},
          {"predict", bert, "Mary [MASK].", "--lens"},
          {"attend", t5, "two children", "--weights=norm"},
          {"attend", bert, "Mary [MASK].", "--weights=gradient"},
          {"heads", gpt2, "When Mary went"},
          {"heads", t5, pairs},
          {"heads", gpt2, "When Mary", "--answer=Mary", "--against=When John"},
          {"heads", bert, "Mary [MASK].", "--answer=Mary"},
          {"patch", t5, "a dog", "--answer=id:5|id:6", "--against=a cat"},
          {"patch", bert, "Mary [MASK].", "--answer=Mary", "--point=keys", "--mean=analysis/data/texts.txt"},
          {"circuit", gpt2, "When Mary went", "--answer=Mary", "--against=When John went", "--edges=8"},
          {"circuit", bert, "Mary [MASK].", "--answer=Mary", "--against=John [MASK].", "--edges=8"},
          {"explain", bert, "Mary went [MASK]."},
          {"compare", gpt2, "When Mary went", "When John and Mary went"},
          {"generate", gpt2, "When", "--seed=1", "--max-length=5", "--ablate=values:1@2,residual_mid:0",
           "--ablate-mean=analysis/data/texts.txt"},
          {"align", bert, "--data=analysis/data/pairs.txt"},
          {"align", t5, pairs},
          {"eval", t5, pairs},
          {"embed", bert, "Mary went", "John"}};
}

}  // namespace heed::test
