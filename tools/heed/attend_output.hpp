// Where `heed attend` sends its sentences, in which format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "inspect/html.hpp"
#include "inspect/numbers.hpp"
#include "inspect/svg.hpp"
#include "inspect/terminal.hpp"
#include "support/files.hpp"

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

  void add(const AttentionMaps& maps);
  void finish();

 private:
  void write(std::string_view text);

  std::string format_;
  AttendView view_;
  TerminalStyle style_;
  std::filesystem::path path_;
  std::optional<AtomicFile> file_;
  std::size_t sentences_ = 0;
  SvgSheet sheet_;
  HtmlPage page_;
  AttentionTensors tensors_;
};

}  // namespace heed::cli
