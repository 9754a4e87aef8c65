#include <heed/error.hpp>

#include "catch.hpp"
#include "render/figure.hpp"
#include "render/head_report.hpp"
#include "synthetic_maps.hpp"

using namespace heed;
using namespace heed::inspect;
using namespace heed::test;

namespace {

std::string spelled(const AttendedTokens& labels) {
  std::string text;
  for (const AttendedToken& label : labels) text += "[" + label.text + "]";
  return text;
}

void check_values(const AnyTensor auto& weights, const std::vector<double>& expected) {
  const std::vector<float> values = weights.to_vector();
  REQUIRE(values.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(values[i] == Approx(expected[i]).margin(1e-6));
}

/// One head whose query `q` looks only at the key `keys[q]`.
Affinity looking_at(const std::vector<std::size_t>& keys) {
  return [=](const HeadId& head, std::size_t query, std::size_t key) {
    return head.kind != AttentionKind::cross || key == keys[query] ? 1.0F : 0.0F;
  };
}

}  // namespace

TEST_CASE("raw weights are passed on untouched") {
  const AttentionMaps maps = synthetic_maps("a b c", "x y", 2, 3);
  for (const AttentionKind kind : attention_kinds) {
    CHECK(make_view(maps, kind, {}).heads.at<Layer>(1).to_vector() == maps.layers(kind)[1].weights);
  }
  const AttentionView decoder = make_view(maps, AttentionKind::decoder, {});
  CHECK(spelled(decoder.queries) == "[x][y][</s>]");
  CHECK(spelled(decoder.keys) == "[<s>][x][y]");
}

TEST_CASE("rows sum to 1 however they are read") {
  const AttentionMaps maps = synthetic_maps("^to ^Ger|man: a bi|cy|cle", "ein Fahr|rad .", 3, 2);
  const ViewOptions options{GENERATE(Weighting::raw, Weighting::norm, Weighting::rollout), GENERATE(false, true),
                            GENERATE(false, true)};
  for (const AttentionKind kind : attention_kinds) {
    const AttentionView view = make_view(maps, kind, options);
    std::vector<double> totals(view.queries.size(), 1);
    if (kind == AttentionKind::decoder && options.hide_special) totals[0] = 0;  // it saw only the start
    for (const HeatMap& weights :
         {view.heads.at<Layer, Heads>(2, 1), view.combined.at<Layer>(0), selected(view, {How::mean}, {How::mean})}) {
      CHECK(weights.size<Key>() == std::ssize(view.keys));
      check_values(sum<Key>(weights), totals);
    }
  }
}

TEST_CASE("words add up their keys and average their queries") {
  const AttentionMaps maps = synthetic_maps("^to ^Ger|man: bi|ke", "Fahr|rad", 1, 1, looking_at({3, 1, 5}));
  const AttentionView words = make_view(maps, AttentionKind::cross, {.words = true});
  CHECK(spelled(words.keys) == "[to German:][bike][</s>]");
  CHECK(spelled(words.queries) == "[Fahrrad][</s>]");
  check_values(words.heads, {0.5, 0.5, 0, 0, 0, 1});

  const AttentionView hidden = make_view(maps, AttentionKind::cross, {.hide_special = true});
  CHECK(spelled(hidden.keys) == "[bi][ke]");
  check_values(hidden.heads, {1, 0, 0, 0});
}

TEST_CASE("a key that contributes little loses its weight under norms") {
  AttentionMaps maps = synthetic_maps("a", "", 1, 1);
  maps.cross[0] = {1, 1, 2, {0.2F, 0.8F}, {6, 0.5F}, {3, 2}};
  const AttentionView view = make_view(maps, AttentionKind::cross, {Weighting::norm});
  check_values(view.heads, {0.75, 0.25});
  check_values(view.combined, {0.6, 0.4});
}

TEST_CASE("rollout multiplies the layers, the later on the left, each with its residual") {
  AttentionMaps maps = synthetic_maps("a", "", 2, 1);
  maps.encoder[0].weights = {0, 1, 0, 1};
  maps.encoder[1].weights = {1, 0, 1, 0};
  maps.cross[0].weights = {0.5F, 0.5F};
  // [1 0; .5 .5] times [.5 .5; 0 1]
  check_values(make_view(maps, AttentionKind::encoder, {Weighting::rollout}).combined.at<Layer>(1),
               {0.5, 0.5, 0.25, 0.75});
  check_values(make_view(maps, AttentionKind::cross, {Weighting::rollout}).combined.at<Layer>(0), {0.375, 0.625});
}

TEST_CASE("a layer's map is the same when just the layers that it needs are recorded") {
  const AttentionMaps all = synthetic_maps("a b c", "x y", 4, 2);
  const ViewOptions options{GENERATE(Weighting::raw, Weighting::norm, Weighting::rollout)};
  for (const AttentionKind kind : attention_kinds) {
    AttentionMaps some = all;
    for (int layer = 0; layer < 4; ++layer) {
      for (const auto& [recorded, layers] : {std::pair{AttentionKind::encoder, &some.encoder},
                                             {AttentionKind::decoder, &some.decoder},
                                             {AttentionKind::cross, &some.cross}}) {
        if (!needs_layer(kind, 2, options.weighting, recorded, layer)) (*layers)[layer] = {};
      }
    }
    const auto shown = [&](const AttentionMaps& maps) {
      return make_figure(make_view(maps, kind, options), {{How::one, 2}, {How::one, 1}}).rows[0][0].weights.to_vector();
    };
    CHECK(shown(some) == shown(all));
    CHECK(some.layers(kind)[3].weights.empty());
  }
}

TEST_CASE("weights that are not numbers are refused") {
  AttentionMaps maps = synthetic_maps("a", "x", 1, 1);
  maps.cross[0].weights[1] = std::numeric_limits<float>::quiet_NaN();
  CHECK_THROWS_AS(make_view(maps, AttentionKind::cross, {}), Error);
}

TEST_CASE("the most informative map is neither flat nor stuck on one key") {
  const auto affinity = [](const HeadId& head, std::size_t query, std::size_t key) {
    if (head.layer == 1 && head.head == 1) return key == query ? 9.0F : 1.0F;
    return head.layer == 1 || key == (head.head == 0 ? 4U : 1U) ? 1.0F : 0.0F;
  };
  const AttentionView view = make_view(synthetic_maps("a b c d", "w x y z", 3, 2, affinity), AttentionKind::cross, {});
  CHECK(make_figure(view, HeadSelection{}).subtitle == "layer 1, head 1");
  CHECK(make_figure(view, {{How::one, 2}, {}}).subtitle == "layer 2, mean of heads");
  CHECK(make_figure(view, {{}, {How::each}}).subtitle == "every head of layer 1");
  CHECK(make_figure(view, {{How::each}, {How::each}}).rows.size() == 3);
  CHECK(make_figure(view, {{How::each}, {}}).rows.at(0).size() == 3);
  CHECK_THROWS_WITH(make_figure(view, {{How::one, 3}, {}}), ContainsSubstring("layers 0 to 2"));
  CHECK_THROWS_AS(make_figure(view, {{}, {How::one, 2}}), UsageError);
}

TEST_CASE("the most informative cross-attention is sought in the upper layers") {
  const auto affinity = [](const HeadId& head, std::size_t query, std::size_t key) {
    return key == query ? 100.0F / static_cast<float>(1 + head.layer) : 1.0F;
  };
  const AttentionMaps maps = synthetic_maps("a b c", "x y z", 4, 1, affinity);
  CHECK(resolve(make_view(maps, AttentionKind::cross, {}), {}).layer.index == 2);
  CHECK(resolve(make_view(maps, AttentionKind::encoder, {}), {}).layer.index == 0);
}

TEST_CASE("a target word is read where it is the input, and links count words without the prefix") {
  // Keys: 0 is the prefix, 1 is a, 2 and 3 are bike, 4 is the end.
  const AttentionMaps maps = synthetic_maps("^go: a bi|ke", "Fahr|rad ein", 1, 1, looking_at({1, 2, 3, 1}));
  const std::vector<Aligner> aligners{{0, true}, {.shifted = false}};
  const PairLinks pair = link_words(maps, Weighting::norm, aligners);
  CHECK(pharaoh_line(pair.by_aligner[0]) == "0-1 1-0");
  CHECK(pharaoh_line(pair.by_aligner[1]) == "0-0 1-1");
  CHECK(pair.coverage == std::vector{4.0, 3.5});
  CHECK(
      link_words(synthetic_maps("a", "x", 1, 1, looking_at({1, 1})), Weighting::norm, aligners).by_aligner[0].empty());
}

TEST_CASE("the aligner is the one whose links the text supports") {
  const Links straight{{0, 0}, {1, 1}};
  const Links crossed{{0, 1}, {1, 0}};
  const Links stuck{{0, 0}, {0, 1}};
  const std::vector<Links> links{stuck, crossed, crossed, straight};
  const std::vector<double> coverage{2, 3, 3, 3};
  const std::vector<PairLinks> pairs{{"red car", "rotes Auto", links, coverage},
                                     {"red house", "rotes Haus", links, coverage},
                                     {"old car", "altes Auto", links, coverage}};
  CHECK(lexical_support(pairs) == std::vector<double>{2.0 / 6, 0, 0, 4.0 / 6});
  CHECK(choose_aligner(pairs) == 3);
  CHECK(choose_aligner(std::span(pairs).first(1)) == 1);
  CHECK(choose_aligner(std::vector<PairLinks>{{"Anna sings", "Anna singt", links, coverage}}) == 3);
  CHECK(every_aligner(6).size() == 12);
  CHECK(every_aligner(6).front() == Aligner{2, true});
}

TEST_CASE("gold links and the error rate") {
  const GoldLinks gold = parse_gold(" 2-1 1-3 3p2 1?1 2-1 ", {1, true}, 3, 3);
  CHECK(pharaoh_line(gold.sure) == "0-1 2-0");
  CHECK(pharaoh_line(gold.possible) == "0-0 0-1 1-2 2-0");

  AlignmentScore score;
  score.add({{0, 1}, {1, 2}, {2, 2}}, gold);
  CHECK(score.precision() == Approx(200.0 / 3));
  CHECK(score.recall() == Approx(50));
  CHECK(score.error_rate() == Approx(40));  // 1 - (1 + 2) / (3 + 2)

  for (const char* line : {"1", "1-", "-1-2", "1--2", "1-2-3", "a-b", "1-99999999999"}) {
    CHECK_THROWS_WITH(parse_gold(line, {}, 3, 3), ContainsSubstring("is not a link"));
  }
  CHECK_THROWS_WITH(parse_gold("3-0", {}, 3, 3), ContainsSubstring("--gold-base 1"));
  CHECK_THROWS_WITH(parse_gold("0-1", {1, false}, 3, 3), ContainsSubstring("--gold-base 0"));
}

TEST_CASE("the statistics name what each head does") {
  const auto affinity = [](const HeadId& id, std::size_t query, std::size_t key) {
    const std::size_t wanted = id.head == 0 ? query - 1 : id.head == 1 ? query : id.head == 2 ? query + 1 : 7;
    if (id.kind == AttentionKind::cross && id.head == 2) return key + 1 == query ? 1.0F : 1e-6F;
    return id.head == 4 || key == wanted ? 1.0F : 1e-6F;
  };
  HeadStatistics statistics;
  statistics.add(synthetic_maps(numbered_words("w", 7), numbered_words("w", 7), 1, 5, affinity));
  const std::vector<HeadProfile> heads = statistics.profiles();
  std::string roles;
  for (const HeadProfile& head : heads) roles += std::string(role_of(head)) + " ";
  CHECK(roles ==
        "previous self next end broad "
        "previous self broad broad broad "
        "aligned_input aligned aligned_input end broad ");
  CHECK(heads[1].entropy == Approx(0).margin(1e-3));
  CHECK(heads[4].entropy == Approx(3));
  CHECK(*heads[4].shares[static_cast<int>(HeadPattern::next)] == Approx(0.125));
  CHECK_FALSE(heads[9].shares[static_cast<int>(HeadPattern::next)]);
  CHECK_THAT(draw_report(HeadReport{1, 8, 0, heads}, {}),
             ContainsSubstring("encoder:0:4      3.00       12%   12%   12%  12%  broad\n"));
}

TEST_CASE("an unknown token takes the text that its neighbours leave") {
  const AttendedTokens tokens{{"▁", 0}, {"<unk>", 0}, {"ukasz", 0}, {"▁a", 1}, {"<unk>", 1}, {"</s>", -1}};
  CHECK(spelled(as_typed(tokens, "Łukasz a😍😍")) == "[ ][Ł][ukasz][a][😍😍][</s>]");
}

TEST_CASE("words end between the tokens of a script without spaces, but not for alignment") {
  const AttentionMaps maps = synthetic_maps("我们|喜欢|GP|U ก|ิน", "x", 1, 1);
  CHECK(spelled(group(maps.source, maps.source_text, inspect::Unit::word).groups) == "[我们][喜欢][GPU][กิน][</s>]");
  CHECK(spelled(group(maps.source, maps.source_text, inspect::Unit::spaced_word).groups) == "[我们喜欢GPU][กิน][</s>]");
}

TEST_CASE("induction and duplicate-token heads are told by a repeated text") {
  constexpr std::size_t period = 4;
  const auto one_stack = [](AttentionMaps maps) {
    return AttentionMaps{"", "", {}, {}, {}, std::move(maps.decoder), {}};
  };
  const auto resting = [](const HeadId&, std::size_t, std::size_t key) { return key == 0 ? 1.0F : 0.0F; };
  const auto repeating = [](const HeadId& id, std::size_t query, std::size_t key) {
    return key == (query <= period || id.head == 2 ? 0 : query - period + id.head) ? 1.0F : 0.0F;
  };
  HeadStatistics statistics;
  statistics.add(one_stack(synthetic_maps("a", "x y z", 1, 3, resting)));
  statistics.add_repeated(one_stack(synthetic_maps("a", numbered_words("t", 2 * period), 1, 3, repeating)), period);
  const std::vector<HeadProfile> heads = statistics.profiles();
  CHECK(role_of(heads.at(0)) == "duplicate");
  CHECK(role_of(heads.at(1)) == "induction");
  CHECK(role_of(heads.at(2)) == "start");
  CHECK(heads[1].shares[static_cast<int>(HeadPattern::induction)] == 1);
}

TEST_CASE("a language model's default head neither rests on the first token nor on each token itself") {
  const auto affinity = [](const HeadId& id, std::size_t query, std::size_t key) {
    return key == (id.head == 0 ? 0 : id.head == 1 ? query : query / 2) ? 20.0F : 1.0F;
  };
  const AttentionMaps pair = synthetic_maps(numbered_words("w", 9), numbered_words("w", 9), 1, 3, affinity);
  const AttentionMaps maps{pair.source_text, "", pair.source, {}, {}, pair.decoder, {}};
  CHECK(resolve(make_view(maps, AttentionKind::decoder, {}), {}).head.index == 2);
}
