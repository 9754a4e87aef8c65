// Where `heed attend` sends its sentences, in which format.
#pragma once

#include <string>
#include <vector>

#include "destination.hpp"
#include "inspect/html.hpp"
#include "inspect/numbers.hpp"
#include "inspect/svg.hpp"
#include "inspect/terminal.hpp"
#include "options/command.hpp"

namespace heed::cli {

/// `--format`, or else what the extension of `--output` says, or else "text".
std::string attend_format(const Arguments& arguments);

/// What to show of each sentence.
struct AttendView {
  std::vector<AttentionKind> kinds;
  Reading reading;
  Selection selection;
};

/// Text and JSON go out sentence by sentence, the other formats at the end. A file appears only on `finish`.
class AttendOutput {
 public:
  /// Throws if `--output` cannot be written, or is a file that this call reads.
  AttendOutput(const Arguments& arguments, AttendView view);

  bool is_terminal() const { return destination_.is_terminal(); }

  void add(const AttentionMaps& maps);
  void finish();

 private:
  std::string format_;
  AttendView view_;
  Destination destination_;
  TerminalStyle style_;
  std::size_t sentences_ = 0;
  SvgSheet sheet_;
  HtmlPage page_;
  AttentionTensors tensors_;
};

}  // namespace heed::cli
