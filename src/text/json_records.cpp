// Pairs from JSON objects, flat or with their texts under "translation".
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "text/tables.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

using Json = nlohmann::ordered_json;

constexpr int max_nesting = 64;
constexpr int max_fields = 10'000;  // an ordered object finds its keys one by one

/// Cuts out one object after another, whatever lines they are on, passing over the punctuation of an array of them.
class ObjectScanner {
 public:
  explicit ObjectScanner(Lookahead& lines) : lines_(lines), rest_(*lines.peek(0)) {}

  std::optional<Json> next() {
    std::size_t start = 0;
    while ((start = rest_.find_first_not_of(" \t\r[],")) == std::string_view::npos)
      if (!advance()) return std::nullopt;
    rest_.remove_prefix(start);
    line_ = lines_.number();
    if (!rest_.starts_with('{')) refuse("a JSON object should start here; mend or delete the line");
    try {
      return Json::parse(take_object());
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      refuse(fmt::format("not valid JSON ({:.160}); mend or delete the line", cause.substr(cause.find(": ") + 2)));
    }
  }

  /// Where the last object started.
  std::size_t line() const { return line_; }
  [[noreturn]] void refuse(std::string_view cause) const { lines_.refuse(line_, cause); }

 private:
  bool advance() {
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
    } while (object.size() <= max_line_bytes && advance());
    refuse("the JSON object that starts here does not end; mend or delete the line");
  }

  Lookahead& lines_;
  std::string_view rest_;
  std::size_t line_ = 0;
};

/// The object under "translation", if there is one.
const Json* nested_texts(const Json& record) {
  const auto found = record.find("translation");
  return found != record.end() && found->is_object() ? &*found : nullptr;
}

/// The nested fields come first; if there are any, the others are not taken for text unless they are asked for.
std::vector<Column> fields_of(const Json& record) {
  std::vector<Column> fields;
  const Json* nested = nested_texts(record);
  const auto add = [&](const Json& object, bool may_be_text) {
    for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
      const bool is_text = may_be_text && (value.is_string() || value.is_null());
      if (&value != nested) fields.push_back({name, value.is_string() ? value.get<std::string>() : "", is_text});
    }
  };
  if (nested != nullptr) add(*nested, true);
  add(record, nested == nullptr);
  return fields;
}

/// Blank for a field that is missing or null.
std::string text_of(const Json& record, const std::string& name, const ObjectScanner& scanner) {
  const Json* nested = nested_texts(record);
  const Json& holder = nested != nullptr && nested->contains(name) ? *nested : record;
  const auto value = holder.find(name);
  if (value == holder.end() || value->is_null()) return {};
  if (value->is_structured())
    scanner.refuse(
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
  for (std::size_t i = 0, count = lines.sample(10); i < count && opening.size() < 3; ++i)
    for (const std::string_view word : split_words(std::string_view(*lines.peek(i)).substr(0, 100))) opening += word;
  return opening.starts_with("{\"") || opening.starts_with("[{\"") || opening.starts_with("{'");
}

void read_json_records(Lookahead& lines, const ColumnRequest& request, const TakePair& take) {
  ObjectScanner scanner(lines);
  std::optional<Json> record = scanner.next();
  if (!record) return;
  const std::vector<Column> fields = fields_of(*record);
  const ColumnPair chosen = request.choose(fields, lines.name());
  for (; record; record = scanner.next()) {
    TextPair pair{text_of(*record, fields[chosen.source].name, scanner),
                  text_of(*record, fields[chosen.target].name, scanner), scanner.line()};
    take(pair);
  }
}

}  // namespace heed
