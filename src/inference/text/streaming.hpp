// Stop strings, and handing over a text while it is being written.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace heed::inference {

using StopStrings = std::span<const std::string>;

/// Throws UsageError if one is empty.
void validate(StopStrings stops);
/// The text up to the first stop string in it, or all of it.
std::string_view before_stop(std::string_view text, StopStrings stops);

/// Gives each byte of one result to a listener once, and none that a stop string takes back.
class TextStreamer {
 public:
  using Listener = std::function<void(std::size_t index, std::string_view text)>;

  /// The stop strings and the listener, which may be empty, must outlive it.
  TextStreamer(StopStrings stops, const Listener& listener, std::size_t index)
      : stops_(stops), listener_(&listener), index_(index) {}

  /// `text` is all that has been written so far. What may be the start of a stop string is held back.
  void show(std::string_view text);
  /// `text` is the result.
  void finish(std::string_view text);

 private:
  StopStrings stops_;
  const Listener* listener_;
  std::size_t index_, sent_ = 0;
};

}  // namespace heed::inference
