// Pairs from JSON objects, flat or with their texts under "translation".
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "text/read/pair_formats.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int max_nesting = 64;
constexpr int max_fields = 10'000;  // an ordered object finds its keys one by one

constexpr std::size_t sampled_records = 200;

bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//") || is_code_fence(line);
}

struct Record {
  OrderedJson object;
  std::size_t line;
};

/// Cuts out one object after another, whatever lines they are on, passing over the punctuation of an array of them.
class ObjectScanner {
 public:
  explicit ObjectScanner(Lookahead& lines) : lines_(lines), rest_(*lines.peek(0)) {}

  std::optional<Record> next() {
    std::size_t start = 0;
    while ((start = rest_.find_first_not_of(" \t\r[],")) == std::string_view::npos || is_comment(rest_.substr(start)))
      if (!advance()) return std::nullopt;
    rest_.remove_prefix(start);
    line_ = lines_.number();
    if (!rest_.starts_with('{'))
      refuse(R"(a JSON object should start here; write each pair as {"source": "…", "target": "…"})");
    try {
      return Record{OrderedJson::parse(take_object()), line_};
    } catch (const OrderedJson::exception& error) {
      const std::string_view cause = error.what();
      refuse(fmt::format("not valid JSON ({:.160}); mend or delete the line", cause.substr(cause.find(": ") + 2)));
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const { lines_.refuse(line_, cause); }

  bool advance() {
    rest_ = {};
    if (lines_.peek(0) == nullptr) return false;
    lines_.drop(1);
    const std::string* line = lines_.peek(0);
    if (line != nullptr) rest_ = *line;
    return line != nullptr;
  }

  std::string take_object() {
    std::string object;
    int depth = 0;
    int fields = 0;
    do {
      bool in_string = false;
      for (std::size_t i = 0; i < rest_.size(); ++i) {
        const char byte = rest_[i];
        in_string ^= byte == '"';
        if (in_string) {
          i += byte == '\\' ? 1 : 0;
        } else if (byte == ':' && ++fields > max_fields) {
          refuse(
              fmt::format("the JSON object does not end within {} fields; write one pair as one object", max_fields));
        } else if ((byte == '{' || byte == '[') && ++depth > max_nesting) {
          refuse(fmt::format("the JSON is nested more than {} deep; write one pair as one object", max_nesting));
        } else if ((byte == '}' || byte == ']') && --depth == 0) {
          object += rest_.substr(0, i + 1);
          rest_.remove_prefix(i + 1);
          return object;
        }
      }
      object.append(rest_).append("\n");
      if (in_string) break;
      if (object.size() > max_line_bytes)
        refuse(fmt::format("the JSON object does not end within {} MiB; write one pair as one object",
                           max_line_bytes >> 20));
    } while (advance());
    refuse("the JSON object that starts here does not end; mend or delete the line");
  }

  Lookahead& lines_;
  std::string_view rest_;
  std::size_t line_ = 0;  ///< where the last object started
};

/// The object under "translation", if there is one.
const OrderedJson* nested_texts(const OrderedJson& record) {
  const auto found = record.find("translation");
  return found != record.end() && found->is_object() ? &*found : nullptr;
}

/// The fields of all these records, nested ones first. Where a record has nested fields, its others are not taken for
/// text unless they are asked for; nor is a field that only a few records fill.
std::vector<Column> fields_of(std::span<const Record> records) {
  std::vector<Column> fields;
  std::vector<std::size_t> texts;
  std::map<std::string_view, std::size_t> places;
  const auto add = [&](const OrderedJson& object, const OrderedJson* nested) {
    for (const auto& [name, value] : object.get_ref<const OrderedJson::object_t&>()) {
      if (&value == nested) continue;
      const std::size_t place = places.try_emplace(name, fields.size()).first->second;
      if (place == fields.size()) {
        fields.push_back({name, "", false});
        texts.push_back(0);
      }
      if (nested != nullptr || !value.is_string()) continue;
      if (texts[place]++ == 0) fields[place].example = value.get<std::string>();
      fields[place].holds_text = 10 * texts[place] >= records.size();
    }
  };
  // A record that lacks a field must not decide their order.
  std::vector<const OrderedJson*> fullest_first;
  for (const Record& record : records) fullest_first.push_back(&record.object);
  std::ranges::stable_sort(fullest_first, std::greater(), [](const OrderedJson* record) {
    const OrderedJson* nested = nested_texts(*record);
    return (nested != nullptr ? nested : record)->size();
  });
  for (const OrderedJson* record : fullest_first) {
    const OrderedJson* nested = nested_texts(*record);
    if (nested != nullptr) add(*nested, nullptr);
    add(*record, nested);
  }
  return fields;
}

/// Blank for a field that is missing or null.
std::string text_of(const Record& record, const std::string& name, const Lookahead& lines) {
  const OrderedJson* nested = nested_texts(record.object);
  const OrderedJson& holder = nested != nullptr && nested->contains(name) ? *nested : record.object;
  const auto value = holder.find(name);
  if (value == holder.end() || value->is_null()) return {};
  if (value->is_structured())
    lines.refuse(record.line,
                 fmt::format("the field '{}' holds a list or an object, not text; choose others with --columns", name));
  std::string text = value->is_string() ? value->get<std::string>() : value->dump();
  std::ranges::replace_if(
      text, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; }, ' ');
  return std::string(trim(text));
}

}  // namespace

// A table's first cell may start with a bracket too, but hardly with a quoted key after it.
bool starts_json_records(Lookahead& lines) {
  std::string opening;
  for (std::size_t i = 0, count = lines.sample(50); i < count && opening.size() < 3; ++i) {
    const std::string_view start = std::string_view(*lines.peek(i)).substr(0, 100);
    if (is_comment(start)) continue;
    for (const std::string_view word : split_words(start)) opening += word;
  }
  const std::string_view first = trim(*lines.peek(0));
  const bool is_list = opening.starts_with("[[\"") || (first.starts_with("[\"") && first.ends_with("\"]") &&
                                                       first.find('\t') == std::string_view::npos);
  return is_list || opening.starts_with("{\"") || opening.starts_with("[{\"") || opening.starts_with("{'");
}

void read_json_records(Lookahead& lines, const ColumnRequest& request, const TakePair& take) {
  ObjectScanner scanner(lines);
  std::vector<Record> first;
  for (const std::size_t end = lines.number() + lines.sample(50 * sampled_records);
       first.size() < sampled_records && lines.number() < end;) {
    std::optional<Record> record = scanner.next();
    if (!record) break;
    first.push_back(std::move(*record));
  }
  const std::vector<Column> fields = fields_of(first);
  const ColumnPair chosen = request.choose(fields, lines.name(), lines.warnings());
  const auto hand_over = [&](const Record& record) {
    TextPair pair{text_of(record, fields[chosen.source].name, lines),
                  text_of(record, fields[chosen.target].name, lines), record.line};
    take(pair);
  };
  std::ranges::for_each(first, hand_over);
  while (const std::optional<Record> record = scanner.next()) hand_over(*record);
}

}  // namespace heed
