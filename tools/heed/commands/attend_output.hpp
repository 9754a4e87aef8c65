// Where `heed attend` sends its sentences, in which format.
#pragma once

#include <string>
#include <vector>

#include "destination.hpp"
#include "options/command.hpp"
#include "render/arrays.hpp"
#include "render/html.hpp"
#include "render/svg/sheet.hpp"
#include "render/terminal.hpp"

namespace heed::cli {

/// `--format`, or else what the extension of `--output` says, or else "text".
std::string attend_format(const Arguments& arguments);

/// What to show of each sentence.
struct AttendRequest {
  std::vector<AttentionKind> kinds;
  inspect::ViewOptions view;
  inspect::HeadSelection selection;
  /// `--from` and `--to`.
  std::optional<std::pair<std::string, std::string>> link{};
};

/// Text and JSON go out sentence by sentence, the other formats at the end. A file appears only on `finish`.
class AttendOutput {
 public:
  /// Throws if `--output` cannot be written, or is a file that this call reads.
  AttendOutput(const Arguments& arguments, AttendRequest request);

  bool is_terminal() const { return destination_.is_terminal(); }

  void add(const AttentionMaps& maps, inspect::PageExtras extras = {});
  /// In the formats for data, a text that failed keeps its place. `record` is its line of JSON.
  void add_error(const std::string& record);
  void finish();

 private:
  inspect::HeadRanking rank(const AttentionMaps& maps, const std::pair<std::string, std::string>& link) const;
  void draw(const AttentionMaps& maps, const std::optional<inspect::HeadRanking>& ranking);

  std::string format_;
  AttendRequest request_;
  Destination destination_;
  inspect::TerminalStyle style_;
  std::size_t sentences_ = 0;
  inspect::SvgSheet sheet_;
  inspect::HtmlPage page_;
  inspect::AttentionTensors tensors_;
};

}  // namespace heed::cli
