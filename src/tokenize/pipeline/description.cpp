#include "tokenize/pipeline/description.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "support/files.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed::pipeline {
namespace {

using nlohmann::json;

constexpr const char* special_tokens_name = "special_tokens_map.json";
constexpr const char* chat_template_name = "chat_template.jinja";

struct Role {
  const char* key;
  std::optional<Token> NamedTokens::*member;
  std::array<std::string_view, 2> usual;
};
constexpr std::array<Role, 7> roles{{{"bos_token", &NamedTokens::bos, {"<s>", "<|endoftext|>"}},
                                     {"eos_token", &NamedTokens::eos, {"</s>", "<|endoftext|>"}},
                                     {"unk_token", &NamedTokens::unknown, {"<unk>", "[UNK]"}},
                                     {"sep_token", &NamedTokens::sep, {"[SEP]", "</s>"}},
                                     {"pad_token", &NamedTokens::pad, {"<pad>", "[PAD]"}},
                                     {"cls_token", &NamedTokens::cls, {"[CLS]", "<s>"}},
                                     {"mask_token", &NamedTokens::mask, {"<mask>", "[MASK]"}}}};

/// Without their line ends.
std::vector<std::string_view> lines_of(std::string_view text) {
  if (!is_utf8(text)) throw Error("the file is not UTF-8");
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    lines.push_back(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
    check_vocabulary_size(lines.size());
  }
  return lines;
}

class Reader {
 public:
  Reader(const TokenizerFiles& files, std::filesystem::path folder, int rows)
      : files_(files), folder_(std::move(folder)), rows_(rows) {
    config_ = settings(tokenizer_config_name);
    // A file with the newer `added_tokens_decoder` has everything that the two older files would say.
    if (config_.contains("added_tokens_decoder")) return;
    config_.update(settings(special_tokens_name));
    listed_ = settings(added_tokens_name);
  }

  Description read(BpeTables tables) {
    const bool is_whole = files_.contains(tokenizer_json_name);
    const char* name = is_whole ? tokenizer_json_name : files_.contains("vocab.txt") ? "vocab.txt" : "vocab.json";
    if (!is_whole && !files_.contains("vocab.txt") && !(files_.contains("vocab.json") && files_.contains("merges.txt")))
      throw Error(
          fmt::format("{}: the tokenizer's file is missing (tokenizer.json, or vocab.txt, or vocab.json and "
                      "merges.txt); copy the whole model folder",
                      folder_.string()));
    json root = is_whole                       ? parse(name, 4 * std::size_t{max_vocabulary_size})
                : files_.contains("vocab.txt") ? bert()
                                               : gpt2();
    const bool is_changed =
        in_file(name, [&] { return apply_settings(root) + split_as_t5(root) + drop_past_rows(root) > 0; }) || !is_whole;
    Description result = in_file(name, [&] { return read_parts(root, std::move(tables)); });
    in_file(added_tokens_name, [&] {
      for (const auto& [content, id] : listed_.get_ref<const json::object_t&>())
        add(result, AddedToken::read(content, id, false), false);
    });
    in_file(tokenizer_config_name, [&] { read_config(result); });
    in_file(name, [&] { check_template(result); });

    for (const char* kept : {special_tokens_name, added_tokens_name, chat_template_name})
      if (files_.contains(kept)) result.files[kept] = files_.at(kept);
    result.files[tokenizer_json_name] = is_changed ? compact_json(root) : files_.at(name);
    result.files[tokenizer_config_name] = config_to_save(result);
    return result;
  }

 private:
  template <class Work>
  auto in_file(const char* name, const Work& work) const -> decltype(work()) {
    return with_context((folder_ / name).string(), [&] { return with_json_errors(work); });
  }

  json parse(const char* name, std::size_t most_values) const {
    return in_file(name, [&] {
      check_json_limits(files_.at(name), most_values);
      json root = parse_json(files_.at(name));
      if (!root.is_object()) throw Error("the JSON is not an object");
      return root;
    });
  }

  json settings(const char* name) const {
    return files_.contains(name) ? parse(name, max_vocabulary_size) : json::object();
  }

  /// The spelling that the settings give a special token, or else `usual`.
  std::string spelling_of(const char* key, const char* usual) const {
    return in_file(tokenizer_config_name, [&] {
      return config_.value(key, json()).is_null() ? usual : AddedToken::read(config_[key], 0, true).content;
    });
  }

  static json special_entries(const json& vocabulary, std::initializer_list<std::string> spellings) {
    json entries = json::array();
    for (const std::string& spelling : spellings)
      if (vocabulary.contains(spelling))
        entries.push_back({{"id", vocabulary[spelling]},
                           {"content", spelling},
                           {"special", true},
                           {"normalized", false},
                           {"single_word", false},
                           {"lstrip", spelling == "<mask>"},
                           {"rstrip", false}});
    return entries;
  }

  /// The tokenizer.json that a vocab.txt stands for.
  json bert() const {
    json root = parse_json(R"({"pre_tokenizer": {"type": "BertPreTokenizer"},
      "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
      "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
      "model": {"type": "WordPiece", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": {}}})");
    const std::string cls = spelling_of("cls_token", "[CLS]"), sep = spelling_of("sep_token", "[SEP]");
    root["model"]["unk_token"] = spelling_of("unk_token", "[UNK]");
    json& vocabulary = root["model"]["vocab"];
    in_file("vocab.txt", [&] {
      std::size_t id = 0;
      for (const std::string_view line : lines_of(files_.at("vocab.txt"))) vocabulary[std::string(line)] = id++;
      if (!vocabulary.contains(cls) || !vocabulary.contains(sep))
        throw Error(fmt::format("not BERT's kind of vocabulary, which has {} and {}", printable(cls), printable(sep)));
    });
    root["post_processor"] = {{"type", "BertProcessing"},
                              {"cls", json::array({cls, vocabulary[cls]})},
                              {"sep", json::array({sep, vocabulary[sep]})}};
    root["added_tokens"] = special_entries(vocabulary, {"[PAD]", "[UNK]", cls, sep, "[MASK]"});
    return root;
  }

  /// The one that vocab.json and merges.txt stand for: GPT-2's, with RoBERTa's template if it has those tokens.
  json gpt2() const {
    const std::string kind =
        in_file(tokenizer_config_name, [&] { return string_or_empty(config_, "tokenizer_class"); });
    if (!kind.empty() && !kind.starts_with("GPT2") && !kind.starts_with("Roberta") && !kind.starts_with("Bart"))
      throw Error(fmt::format("{}: is missing, and heed cannot build a {:.60} from vocab.json and merges.txt",
                              (folder_ / tokenizer_json_name).string(), printable(kind)));
    const json byte_level = {{"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}};
    json root = {{"pre_tokenizer", byte_level},
                 {"decoder", byte_level},
                 {"model", {{"type", "BPE"}, {"merges", json::array()}}}};
    const json& vocabulary = root["model"]["vocab"] = settings("vocab.json");
    in_file("merges.txt", [&] {
      for (const std::string_view line : lines_of(files_.at("merges.txt")))
        if (!line.empty() && !line.starts_with("#version")) root["model"]["merges"].push_back(line);
    });
    const bool is_roberta = !kind.starts_with("GPT2") && vocabulary.contains("<s>") && vocabulary.contains("</s>") &&
                            vocabulary.contains("<mask>");
    root["added_tokens"] = is_roberta ? special_entries(vocabulary, {"<s>", "<pad>", "</s>", "<unk>", "<mask>"})
                                      : special_entries(vocabulary, {"<|endoftext|>"});
    if (is_roberta)
      root["post_processor"] = {{"type", "RobertaProcessing"},
                                {"add_prefix_space", false},
                                {"trim_offsets", true},
                                {"cls", json::array({"<s>", vocabulary["<s>"]})},
                                {"sep", json::array({"</s>", vocabulary["</s>"]})}};
    else if (is_set("add_bos_token", true) || is_set("add_eos_token", true))
      root["post_processor"] = framing_template(vocabulary);
    return root;
  }

  bool is_set(const char* key, bool value) const { return config_.value(key, json()) == value; }

  /// The post-processor that `add_bos_token` and `add_eos_token` stand for.
  json framing_template(const json& vocabulary) const {
    json part{{"type", "TemplateProcessing"}};
    const auto add_token = [&](const char* setting, const char* role) {
      if (!is_set(setting, true)) return;
      const std::string spelling = spelling_of(role, "<|endoftext|>");
      json id = vocabulary.value(spelling, listed_.value(spelling, json()));
      for (const AddedToken& token : in_file(tokenizer_config_name, [&] { return added_tokens_of(config_); }))
        if (token.content == spelling) id = token.id;
      if (id.is_null())
        throw Error(fmt::format("{}: {} is set, but the vocabulary has no '{:.40}'",
                                (folder_ / tokenizer_config_name).string(), setting, printable(spelling)));
      part["pair"].push_back({{"SpecialToken", {{"id", spelling}, {"type_id", 0}}}});
      part["special_tokens"][spelling] = {
          {"id", spelling}, {"ids", json::array({id})}, {"tokens", json::array({spelling})}};
    };
    for (const char* text : {"A", "B"}) {
      part["single"] = part["pair"];
      add_token("add_bos_token", "bos_token");
      part["pair"].push_back({{"Sequence", {{"id", text}, {"type_id", 0}}}});
      add_token("add_eos_token", "eos_token");
    }
    return part;
  }

  /// A few settings overrule the description, as in `transformers`. Returns whether one did.
  bool apply_settings(json& root) const {
    bool is_changed = false;
    const auto apply = [&](const char* setting, const char* part, const char* type, const char* key) {
      if (!config_.value(setting, json()).is_boolean() || !root[part].is_object() || root[part].at("type") != type)
        return;
      is_changed |= std::exchange(root[part][key], config_[setting]) != config_[setting];
    };
    apply("do_lower_case", "normalizer", "BertNormalizer", "lowercase");
    apply("strip_accents", "normalizer", "BertNormalizer", "strip_accents");
    apply("tokenize_chinese_chars", "normalizer", "BertNormalizer", "handle_chinese_chars");
    apply("add_prefix_space", "pre_tokenizer", "ByteLevel", "add_prefix_space");
    apply("add_prefix_space", "post_processor", "RobertaProcessing", "add_prefix_space");
    return drop_prefix_space(root) || is_changed;
  }

  /// `add_prefix_space: false` for SentencePiece's kind of pipeline. T5's class and the generic one ignore it.
  bool drop_prefix_space(json& root) const {
    const json kind = config_.value("tokenizer_class", json());
    if (!is_set("add_prefix_space", false) || is_t5(root) || kind == "PreTrainedTokenizerFast" ||
        kind == "TokenizersBackend")
      return false;
    bool is_changed = false;
    for (const auto& [name, list] :
         {std::pair{"normalizer", "normalizers"}, {"pre_tokenizer", "pretokenizers"}, {"decoder", "decoders"}}) {
      json steps = json::array();
      bool differs = false;
      for (const json* listed : steps_of(root[name], list)) {
        const json& type = listed->at("type");
        const bool prepends = type == "Metaspace" && prepend_scheme_of(*listed) != "never";
        const bool is_dropped = (type == "Prepend" && listed->at("prepend") == word_mark) ||
                                (type == "Strip" && listed->value("content", json()) == " ");
        differs |= prepends || is_dropped;
        if (!is_dropped) steps.push_back(*listed);
        if (!prepends) continue;
        steps.back().erase("add_prefix_space");
        steps.back()["prepend_scheme"] = "never";
      }
      if (differs) root[name] = {{"type", "Sequence"}, {list, steps}};
      is_changed |= differs;
    }
    return is_changed;
  }

  bool is_t5(const json& root) const {
    if (!root.at("model").at("vocab").is_array()) return false;
    const json kind = config_.value("tokenizer_class", json());
    const json added = root.value("added_tokens", json());
    return config_.contains("extra_ids") ||
           (kind.is_string() && kind.get<std::string>().find("T5") != std::string::npos) ||
           std::any_of(added.begin(), added.end(),
                       [](const json& entry) { return entry.at("content") == "<extra_id_0>"; });
  }

  /// `transformers` splits T5's text on whitespace first, also where the file does not say so, as Flan-T5's does not.
  bool split_as_t5(json& root) const {
    json& part = root["pre_tokenizer"];
    if (!is_t5(root) || !part.is_object() || part.at("type") != "Metaspace" || prepend_scheme_of(part) == "never" ||
        !part.value("split", true))
      return false;
    part["prepend_scheme"] = "always";
    part = {{"type", "Sequence"}, {"pretokenizers", json::array({{{"type", "WhitespaceSplit"}}, part})}};
    return true;
  }

  /// Takes out the added tokens that the model has no rows for. The vocabulary may list them too.
  bool drop_past_rows(json& root) const {
    if (!root["added_tokens"].is_array() || rows_ == max_vocabulary_size) return false;
    std::set<std::size_t> dropped;
    std::erase_if(root["added_tokens"].get_ref<json::array_t&>(), [&](const json& entry) {
      if (entry.at("id") < rows_) return false;
      dropped.insert(entry["id"].get<std::size_t>());
      return true;
    });
    for (json& pieces = root.at("model").at("vocab");
         pieces.is_array() && !pieces.empty() && dropped.contains(pieces.size() - 1);)
      pieces.erase(pieces.size() - 1);
    if (json& vocabulary = root["model"]["vocab"]; vocabulary.is_object() && !dropped.empty())
      std::erase_if(vocabulary.get_ref<json::object_t&>(), [&](const auto& entry) {
        return entry.second.is_number_unsigned() && dropped.contains(entry.second.template get<std::size_t>());
      });
    return !dropped.empty();
  }

  Description read_parts(const json& root, BpeTables tables) const {
    const auto part = [&](const char* key) { return root.value(key, json()); };
    const json& model = root.at("model");
    const bool has_tables = !tables.spellings.empty();
    const bool has_merges = !tables.merges.empty() || (model.contains("merges") && !model["merges"].empty());
    Description result{Normalizer(part("normalizer")),
                       PreTokenizer(part("pre_tokenizer")),
                       has_tables ? read_bpe(model, std::move(tables)) : Model::read(model),
                       PostProcessor(part("post_processor")),
                       Decoder(part("decoder")),
                       has_merges};
    result.files_lack_tables = has_tables;
    if (is_t5(root)) result.kind = TokenizerKind::t5;
    result.size = static_cast<int>(result.model->spellings().size());
    for (const json& entry : part("added_tokens")) add(result, AddedToken::read(entry, entry.at("id"), false), true);
    return result;
  }

  /// A token that is known keeps its id, and its flags too unless it is to be `replaced`.
  Token add(Description& to, AddedToken token, bool replaced) const {
    if (token.content.empty()) return no_token;
    const auto& spellings = to.model->spellings();
    if (const Token known = to.find(token.content); known != no_token) {
      token.id = known;
    } else if (token.id >= rows_ && rows_ < max_vocabulary_size) {
      return no_token;
    } else if (token.id < 0 || token.id >= max_vocabulary_size || to.added.contains(token.id) ||
               (std::cmp_less(token.id, spellings.size()) && !spellings[token.id].empty())) {
      throw Error(fmt::format("the added token '{:.40}' has the id {}, which is taken or out of range",
                              printable(token.content), token.id));
    }
    const Token id = to.added_ids[token.content] = token.id;
    to.size = std::max(to.size, id + 1);
    AddedToken& entry = to.added[id];
    const bool special = token.special || entry.special;
    if (replaced || entry.content.empty()) entry = std::move(token);
    entry.special = special;
    return id;
  }

  void read_config(Description& to) const {
    for (AddedToken& token : added_tokens_of(config_)) add(to, std::move(token), true);
    for (const Role& role : roles) {
      Token id = no_token;
      if (!config_.value(role.key, json()).is_null())
        id = add(to, AddedToken::read(config_[role.key], to.size, true), false);
      // `<s>` and `</s>` are cls and sep only in encoders, which have a mask.
      const bool may_guess =
          !config_.contains(role.key) && (!to.added_ids.contains("</s>") || to.added_ids.contains("<mask>") ||
                                          (role.member != &NamedTokens::cls && role.member != &NamedTokens::sep));
      for (const std::string_view usual : role.usual)
        if (may_guess && id == no_token && to.added_ids.contains(usual) && to.added.at(to.find(usual)).special)
          id = to.find(usual);
      if (id == no_token) continue;
      to.named.*role.member = id;
      to.added.at(id).reserved |= role.member != &NamedTokens::mask;
    }
    for (const char* key : {"additional_special_tokens", "extra_special_tokens"})
      for (const json& entry : config_.value(key, json())) add(to, AddedToken::read(entry, to.size, true), false);
    Tokens specials;
    for (const auto& [id, token] : to.added)
      if (token.special) specials.push_back(id);
    to.model->hide(specials);
    const Token end = to.named.eos.value_or(to.named.sep.value_or(no_token));
    const auto unless_end = [&](std::optional<Token> token) { return token == end ? std::nullopt : token; };
    to.special = {end, to.model->unknown(), unless_end(to.named.pad), unless_end(to.named.bos)};
    for (const Token id : specials)
      if (to.added.at(id).reserved && id != to.special.unknown) to.left_out.push_back(id);
    if (to.kind == TokenizerKind::t5) to.left_out.push_back(to.special.unknown);

    // On BPE, which keeps the spaces of its text, the clean-up would only do harm, and `transformers` skips it too.
    to.cleans_up_spaces = is_set("clean_up_tokenization_spaces", true) && to.model->type() != "BPE";
    to.splits_special_tokens = is_set("split_special_tokens", true);
    const json templates = config_.value("chat_template", json());
    for (const json& entry : templates)
      if (entry.is_string() || entry.at("name") == "default")
        to.chat_template = entry.is_string() ? entry : entry.at("template");
    if (files_.contains(chat_template_name)) to.chat_template = files_.at(chat_template_name);
  }

  static void check_template(const Description& description) {
    for (const auto* items : {&description.post_processor.single, &description.post_processor.pair})
      for (const PostProcessor::Item& item : *items)
        if (item.token < 0 || item.token >= description.size || item.type_id < 0)
          throw Error("the post-processor has an id that is out of range");
  }

  /// Where the settings name no class, `transformers` takes it and its special tokens from the model's config.json,
  /// which a saved tokenizer may lack.
  std::string config_to_save(const Description& description) const {
    if (config_.contains("tokenizer_class") && files_.contains(tokenizer_config_name))
      return files_.at(tokenizer_config_name);
    json config = config_;
    config["tokenizer_class"] = "PreTrainedTokenizerFast";
    for (const Role& role : roles)
      if (const auto id = description.named.*role.member) config[role.key] = description.added.at(*id).content;
    if (description.model->type() == "WordPiece")
      config["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
    return pretty_json(config);
  }

  const TokenizerFiles& files_;
  std::filesystem::path folder_;
  int rows_;
  json config_;
  json listed_ = json::object();
};

}  // namespace

Token Description::find(std::string_view spelling) const {
  const auto found = added_ids.find(spelling);
  return found == added_ids.end() ? model->find(spelling) : found->second;
}

TokenizerFiles Description::files_to_save() const {
  TokenizerFiles whole = files;
  if (!files_lack_tables) return whole;
  json root = parse_json(files.at(tokenizer_json_name));
  model->write_tables(root["model"]);
  whole[tokenizer_json_name] = compact_json(root);
  return whole;
}

Description describe(const TokenizerFiles& files, const std::filesystem::path& folder, int rows, BpeTables tables) {
  return Reader(files, folder, rows).read(std::move(tables));
}

TokenizerFiles read_files(const std::filesystem::path& folder) {
  TokenizerFiles files;
  const auto read = [&](const char* name) {
    std::error_code ignored;
    const bool exists = std::filesystem::exists(folder / name, ignored);
    if (exists) files[name] = read_file(folder / name, max_tokenizer_file_bytes);
    return exists;
  };
  if (!read(tokenizer_json_name) && !read("vocab.txt") && read("merges.txt")) read("vocab.json");
  for (const char* name : {tokenizer_config_name, special_tokens_name, added_tokens_name, chat_template_name})
    read(name);
  return files;
}

}  // namespace heed::pipeline
