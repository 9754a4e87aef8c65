#include "inference/text/streaming.hpp"

#include <algorithm>
#include <utility>

#include <heed/error.hpp>

namespace heed::inference {

void validate(StopStrings stops) {
  if (std::ranges::count(stops, "") > 0) throw UsageError("a stop string cannot be empty");
}

std::string_view before_stop(std::string_view text, StopStrings stops) {
  std::size_t first = text.size();
  for (const std::string& stop : stops) first = std::min(first, text.find(stop));
  return text.substr(0, first);
}

void TextStreamer::show(std::string_view text) {
  const auto may_stop_at = [&](std::string_view rest) {
    return std::ranges::any_of(stops_,
                               [&](const std::string& stop) { return stop.starts_with(rest.substr(0, stop.size())); });
  };
  std::size_t certain = sent_;
  while (certain < text.size() && !may_stop_at(text.substr(certain))) ++certain;
  finish(text.substr(0, certain));
}

void TextStreamer::finish(std::string_view text) {
  if (text.size() <= sent_) return;
  const std::size_t first = std::exchange(sent_, text.size());
  if (*listener_) (*listener_)(index_, text.substr(first));
}

}  // namespace heed::inference
