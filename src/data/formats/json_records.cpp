// Records from JSON. The objects of one depth are the records, and a sample says which depth and which of their fields.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "data/formats/formats.hpp"
#include "data/formats/json_events.hpp"
#include "data/formats/json_messages.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t sampled_json_events = 20'000;
constexpr std::size_t max_field_depth = 6;  // below its record
constexpr std::size_t max_record_values = 100'000;

/// An object or a list that is open.
struct JsonContainer {
  std::string key;
  bool is_list;
  std::size_t line;
  std::size_t serial;
  std::size_t records = 0;       ///< among its members so far
  std::array<bool, 2> unread{};  ///< whether it has a value under each side's key that was not taken
  /// The key and the line of a text that it or one of its members has, outside the fields that were chosen.
  std::pair<std::string, std::size_t> other_text{};
};

/// A value's place in its record.
struct JsonField {
  /// Fields under "translation" are named without it, and come first.
  enum class Rank { translation, direct, nested } rank = Rank::direct;
  std::string name;  ///< the keys, with dots between them
  std::string list;  ///< the start of the name that is a list, if any
};

class JsonPath : public std::vector<JsonContainer> {
 public:
  void follow(const JsonEvent& event) {
    if (event.kind == JsonEvent::Kind::end) pop_back();
    if (event.opens()) push_back({event.key, event.kind == JsonEvent::Kind::list, event.line, ++opened_});
  }

  /// For a member of the innermost object, in the record at `depth`.
  JsonField field(std::size_t depth, const std::string& key) const {
    JsonField field;
    for (std::size_t i = depth + 1; i < size(); ++i) {
      const bool is_translation = i == depth + 1 && at(i).key == "translation" && !at(i).is_list;
      field.rank = is_translation ? JsonField::Rank::translation : JsonField::Rank::nested;
      if (!is_translation && !at(i - 1).is_list) field.name += at(i).key + '.';
      if (at(i).is_list && field.list.empty()) field.list = field.name;
    }
    field.name += key;
    return field;
  }

  /// Whether `part` of a request is the member's key, or the last keys on the way to it.
  bool ends_with(const std::string& key, const std::string& part) const {
    if (part.find('.') == std::string::npos) return comparable_name(key) == part;
    std::string keys;
    for (std::size_t i = 1; i < size(); ++i)
      if (!at(i - 1).is_list) keys += '.' + at(i).key;
    return comparable_name(keys + '.' + key).ends_with('.' + part);
  }

 private:
  std::size_t opened_ = 0;
};

/// The objects of one depth in the sample, seen as a table.
class JsonLevel {
 public:
  struct Value {
    JsonField field;
    const JsonEvent* event;
    std::array<bool, 2> is_requested;
  };

  void add(std::size_t record, Value value) {
    if (std::exchange(last_record_, record) != record) records_.emplace_back();
    records_.back().push_back(std::move(value));
  }

  /// Fills `columns` and `fields`.
  void describe(bool is_inner) {
    // In `{"lang": …, "text": …}` or `{"role": …, "content": …}`, an inner object is one side and no record.
    static const std::set<std::string> tags{"lang", "language", "locale", "role"};
    // A record that lacks a field must not decide their order.
    std::ranges::stable_sort(records_, std::greater(), [](const auto& record) { return record.size(); });
    std::map<std::string_view, std::size_t> places;
    std::vector<std::vector<std::string_view>> cells;
    std::vector<std::size_t> strings;
    for (const auto rank : {JsonField::Rank::translation, JsonField::Rank::direct, JsonField::Rank::nested}) {
      for (const auto& record : records_) {
        for (const Value& value : record) {
          if (value.field.rank != rank) continue;
          const std::size_t place = places.try_emplace(value.field.name, fields.size()).first->second;
          if (place == fields.size()) fields.push_back(value);
          cells.resize(fields.size());
          strings.resize(fields.size());
          for (const int side : {0, 1}) fields[place].is_requested[side] |= value.is_requested[side];
          strings[place] += value.event->kind == JsonEvent::Kind::string ? 1 : 0;
          if (!value.event->text.empty()) cells[place].push_back(value.event->text);
        }
      }
    }
    // Fields of a later rank are text only if no earlier one is; nor is a field that only a few records fill.
    std::optional<JsonField::Rank> text_rank;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const JsonField& field = fields[i].field;
      Column& column = columns.emplace_back(describe_column(field.name, cells[i]));
      column.holds_text =
          10 * strings[i] >= records_.size() && field.list.empty() && text_rank.value_or(field.rank) == field.rank;
      if (is_inner && tags.contains(field.name) && column.example.find(' ') == std::string::npos)
        column.holds_text = false;
      if (column.is_candidate() && (!column.is_metadata || field.rank == JsonField::Rank::translation))
        text_rank = field.rank;
    }
  }

  /// How much text the best `count` fields have, or 0 if there are fewer. A telling name counts fourfold.
  std::size_t weight(std::size_t count) const {
    std::vector<std::size_t> weights;
    for (const Column& column : columns) {
      if (!column.holds_text) continue;
      const bool is_label = is_column_label(replace_all(column.name, ".", "_"));
      weights.push_back(column.is_metadata || !column.is_candidate() ? 1 : column.bytes * (is_label ? 4 : 1) + 1);
    }
    if (weights.size() < count) return 0;
    std::ranges::sort(weights, std::greater());
    return weights[0] + (count > 1 ? weights[1] : 0);
  }

  /// The fields that the request names, if each part names one and they do not belong to a deeper record.
  std::optional<ChosenColumns> named_by(const ColumnRequest& request) const {
    std::array<std::vector<std::size_t>, 2> found;
    for (std::size_t side = 0; side < request.parts().size(); ++side) {
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!fields[i].is_requested[side]) continue;
        if (comparable_name(columns[i].name) == request.parts()[side]) {
          found[side] = {i};
          break;
        }
        found[side].push_back(i);
      }
      if (found[side].size() != 1) return std::nullopt;
    }
    if (request.parts().size() == 1)
      return fields[found[0][0]].field.list.empty() ? std::optional(found[0]) : std::nullopt;
    if (found[0] == found[1] && request.parts()[0] != request.parts()[1]) return std::nullopt;
    const std::string& list = fields[found[0][0]].field.list;
    if (!list.empty() && list == fields[found[1][0]].field.list) return std::nullopt;
    return ChosenColumns{found[0][0], found[1][0]};
  }

  std::vector<Column> columns;
  std::vector<Value> fields;  ///< a value of each column

 private:
  std::vector<std::vector<Value>> records_;
  std::size_t last_record_ = 0;
};

class JsonRecords {
 public:
  JsonRecords(Place place, const ColumnRequest& request, const TakeRecord& take)
      : place_(std::move(place)), request_(request), take_(take) {}

  void add(JsonEvent& event) {
    if (messages_) return messages_->add(event);
    if (depth_) return read(event);
    sampled_bytes_ += event.text.size();
    sample_.push_back(std::move(event));
    if (sample_.size() == sampled_json_events || sampled_bytes_ > max_line_bytes) start();
  }

  void finish() {
    if (!depth_ && !messages_) start();
    if (messages_) return messages_->finish();
    if (!depth_) std::rethrow_exception(not_found_);
    if (lacking_ > 0)
      place_.warn(first_lacking_,
                  fmt::format("records that have no '{}' count as empty: {}, the first here", fields_, lacking_));
    if (strays_ > 0)
      place_.warn(
          first_stray_,
          fmt::format(
              "objects that have '{}' and '{}' but stand apart from the records are left out: {}, the first here",
              excerpt_of(*sides_[0].key), excerpt_of(*sides_[1].key), strays_));
  }

 private:
  struct Side {
    std::string name;
    std::optional<std::string> key;  ///< empty for a column that is absent
    std::string path;                ///< the request, if it says more than the name
    std::vector<std::string> texts{};
    bool is_from_translation = false;
  };

  std::vector<JsonLevel> survey(bool& has_requested_field) const {
    std::vector<JsonLevel> levels(1);
    JsonPath path = path_;
    for (const JsonEvent& event : sample_) {
      if (event.kind != JsonEvent::Kind::end && !path.empty() && !path.back().is_list) {
        std::array<bool, 2> is_requested{};
        for (std::size_t side = 0; side < request_.parts().size(); ++side)
          has_requested_field |= is_requested[side] = path.ends_with(event.key, request_.parts()[side]);
        const bool is_translation = event.kind == JsonEvent::Kind::object && event.key == "translation";
        const std::size_t count = is_translation ? 0 : event.opens() ? 1 : std::min(path.size(), max_field_depth);
        levels.resize(std::max(levels.size(), path.size()));
        for (std::size_t depth = path.size() - count; depth < path.size(); ++depth)
          if (!path[depth].is_list)
            levels[depth].add(path[depth].serial, {path.field(depth, event.key), &event, is_requested});
      }
      path.follow(event);
    }
    for (std::size_t depth = 0; depth < levels.size(); ++depth) levels[depth].describe(depth > 0);
    return levels;
  }

  /// The depth with the most text in the requested fields, or else in any; the outermost of equals.
  void choose(const std::vector<JsonLevel>& levels) {
    std::size_t depth = 0;
    std::optional<ChosenColumns> chosen;
    const auto bytes = [&](std::size_t i, const ChosenColumns& of) {
      return levels[i].columns[of.front()].bytes + levels[i].columns[of.back()].bytes;
    };
    for (std::size_t i = 0; i < levels.size() && !request_.empty(); ++i) {
      const auto named = levels[i].named_by(request_);
      if (named && (!chosen || bytes(i, *named) > bytes(depth, *chosen))) std::tie(depth, chosen) = std::pair(i, named);
    }
    const bool is_named = chosen.has_value();
    if (!is_named) {
      const std::size_t count = request_.is_pair() ? 2 : 1;
      for (std::size_t i = 1; i < levels.size(); ++i)
        if (levels[i].weight(count) > levels[depth].weight(count)) depth = i;
      chosen = request_.choose(levels[depth].columns, place_.name(), place_.warnings());
    }
    sides_.resize(chosen->size());
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      if ((*chosen)[side] == absent_column) continue;
      const JsonLevel::Value& value = levels[depth].fields[(*chosen)[side]];
      const bool has_path = is_named && request_.parts()[side].size() > value.field.name.size();
      sides_[side] = {value.field.name, value.event->key, has_path ? request_.parts()[side] : ""};
    }
    fields_ = names_of(*chosen, levels[depth].columns);
    depth_ = depth;
  }

  /// Where the sample has none of the requested fields, the records may come later.
  void start() {
    if (request_.takes_conversations() && request_.empty() && holds_messages(sample_)) {
      messages_.emplace(place_, take_);
      for (const JsonEvent& event : std::exchange(sample_, {})) messages_->add(event);
      return;
    }
    bool has_requested_field = false;
    const std::vector<JsonLevel> levels = survey(has_requested_field);
    try {
      if (has_requested_field || !not_found_) choose(levels);
    } catch (const Error&) {
      if (request_.empty() || has_requested_field) throw;
      not_found_ = std::current_exception();
    }
    sampled_bytes_ = 0;
    for (JsonEvent& event : std::exchange(sample_, {})) depth_ ? read(event) : path_.follow(event);
  }

  void read(const JsonEvent& event) {
    if (event.kind == JsonEvent::Kind::end) {
      const JsonContainer& closed = path_.back();
      if (path_.size() == *depth_ + 1 && !closed.is_list) end_record();
      if (closed.unread[0] && closed.unread[1] && strays_++ == 0) first_stray_ = closed.line;
    } else if (!path_.empty() && !path_.back().is_list) {
      const bool is_string = event.kind == JsonEvent::Kind::string;
      for (std::size_t side = 0; side < sides_.size(); ++side) {
        if (event.key == sides_[side].key && !take_value(sides_[side], event) && request_.is_pair())
          path_.back().unread[side] = is_string && sides_[0].key != sides_[1].key;
      }
      if (is_string && !request_.is_pair() && path_.size() > *depth_) note_other_text(event);
      if (is_string && is_conversation() && !is_blank(event.text) && names_a_turn(event.key) &&
          std::ranges::count(sides_, event.key, &Side::key) == 0)
        other_turn_ = event.key;
    }
    if (event.opens() && is_conversation() && path_.size() == *depth_ + 2 && path_.back().key == "history")
      place_.refuse(event.line,
                    "this record has earlier turns under 'history'; write its whole conversation as 'messages'");
    path_.follow(event);
  }

  /// Whether the fields are a system message, an instruction, its input and the answer.
  bool is_conversation() const { return request_.takes_conversations() && sides_.size() == 4; }

  void note_other_text(const JsonEvent& event) {
    auto& other = path_[*depth_].other_text;
    const auto is_empty = [](const Side& side) { return side.texts.empty(); };
    if (other.second == 0 && std::ranges::all_of(sides_, is_empty) && !event.text.empty() &&
        Column{event.key, event.text.substr(0, 100)}.is_candidate())
      other = {event.key, path_[*depth_].line};
  }

  /// For a record with none of the chosen fields. Unless the user chose them, its text must not get lost unnoticed.
  void note_lacking(const std::pair<std::string, std::size_t>& other_text) {
    const auto& [key, line] = other_text;
    if (line == 0) return;
    if (request_.empty() && !request_.allows_other_keys)
      place_.refuse(line, fmt::format("this record has '{}' where others have '{}'; give all records the same keys, or "
                                      "choose one with --columns",
                                      excerpt_of(key), fields_));
    if (lacking_++ == 0) first_lacking_ = line;
  }

  bool take_value(Side& side, const JsonEvent& event) {
    if (path_.size() <= *depth_ || path_[*depth_].is_list) return false;
    const JsonField field = path_.field(*depth_, event.key);
    if (field.name != side.name || !(side.path.empty() || path_.ends_with(event.key, side.path))) return false;
    const bool is_translation = field.rank == JsonField::Rank::translation;
    if (side.is_from_translation && !is_translation) return true;
    if (is_translation && !std::exchange(side.is_from_translation, true)) side.texts.clear();
    if (event.opens())
      place_.refuse(event.line, fmt::format("the field '{}' holds a list or an object, not text; choose another",
                                            excerpt_of(side.name)));
    record_bytes_ += event.text.size();
    if (side.texts.size() == max_record_values || record_bytes_ > 2 * max_line_bytes)
      place_.refuse(path_[*depth_].line, "this record has more than 100,000 texts in a field, or 32 MiB of them");
    std::string& text = side.texts.emplace_back(event.text);
    if (!request_.is_pair()) return true;
    std::ranges::replace_if(
        text, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; }, ' ');
    text = std::string(trim(text));
    return true;
  }

  /// A field outside a list goes with each text of the fields inside it.
  void end_record() {
    const std::size_t line = path_.back().line;
    if (const std::string key = std::exchange(other_turn_, {});
        !key.empty() && (sides_[1].texts.empty() || sides_[3].texts.empty()))
      place_.refuse(line, fmt::format("this record has '{}' where others have '{}'; give all records the same keys",
                                      excerpt_of(key), fields_));
    std::size_t count = 0;
    for (const Side& side : sides_) {
      if (count > 1 && side.texts.size() > 1 && side.texts.size() != count)
        place_.refuse(line, fmt::format("this record has {} sources but {} targets", count, side.texts.size()));
      count = std::max(count, side.texts.size());
    }
    if (*depth_ > 0) {
      // An object with none of the fields is a record only among others.
      JsonContainer& parent = path_[*depth_ - 1];
      if (count == 0 && parent.records < (parent.is_list ? 1 : 2)) {
        if (parent.is_list && parent.other_text.second == 0) parent.other_text = path_.back().other_text;
        return;
      }
      if (parent.records++ == 0) {
        note_split(line);
        note_lacking(parent.other_text);
      }
    }
    if (count == 0) note_lacking(path_.back().other_text);
    for (std::size_t i = 0; i < std::max<std::size_t>(count, 1); ++i) {
      Record record{.cells = {}, .line = line, .fields = fields_};
      for (const Side& side : sides_)
        record.cells.push_back(side.texts.empty() ? "" : side.texts[std::min(i, side.texts.size() - 1)]);
      take_(record);
    }
    for (Side& side : sides_) {
      side.texts.clear();
      side.is_from_translation = false;
    }
    record_bytes_ = 0;
  }

  void note_split(std::size_t line) {
    static const std::set<std::string> names{"train", "dev", "val", "valid", "validation", "test"};
    for (const JsonContainer& container : path_) {
      if (!names.contains(container.key) || !splits_.insert(container.key).second || splits_.size() != 2) continue;
      std::string option;
      for (const Side& side : sides_)
        if (side.key) option += fmt::format("{}{}.{}", option.empty() ? "" : ",", container.key, excerpt_of(side.name));
      place_.warn(line, fmt::format("the records of '{}' are read along with the others; --columns {} takes one split",
                                    container.key, option));
    }
  }

  Place place_;
  const ColumnRequest& request_;
  const TakeRecord& take_;
  std::vector<JsonEvent> sample_;
  std::size_t sampled_bytes_ = 0;
  std::exception_ptr not_found_;

  JsonPath path_;
  std::optional<std::size_t> depth_;  ///< of the records
  std::vector<Side> sides_;
  std::string fields_;
  std::string other_turn_;  ///< a key of this record that was not chosen, and would hold a turn
  std::size_t record_bytes_ = 0;
  std::set<std::string> splits_;
  std::size_t strays_ = 0;
  std::size_t first_stray_ = 0;
  std::size_t lacking_ = 0;
  std::size_t first_lacking_ = 0;
  std::optional<JsonMessages> messages_;  ///< takes over if the records are conversations
};

}  // namespace

void read_json_records(TextStream& text, const ColumnRequest& request, const TakeRecord& take) {
  JsonRecords records(Place(text), request, take);
  read_json_events(text, !request.is_pair(), [&](JsonEvent& event) { records.add(event); });
  records.finish();
}

}  // namespace heed
