// Where a command sends its reports: as text, as JSON or as one figure.
#pragma once

#include "destination.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "render/svg/sheet.hpp"
#include "render/terminal.hpp"
#include "support/printable.hpp"

namespace heed::cli {

/// `more` are the formats that the command writes itself.
inline std::vector<Option> report_options(const std::vector<std::string>& more = {}) {
  std::vector<std::string> formats{"text", "json", "svg", "png", "pdf"};
  formats.insert(formats.end(), more.begin(), more.end());
  return {file("output", "Write to this file, in the format that its extension names").or_letter('o').under("Output"),
          choice("format", formats, "The format, whatever the extension"), theme_option(), colour_option(),
          quiet_option()};
}

class ReportOutput {
 public:
  /// Throws if `--output` cannot be written.
  explicit ReportOutput(const Arguments& arguments)
      : format_(format_of(arguments)),
        destination_(arguments),
        style_{terminal_width(), colours_for(arguments, destination_.is_terminal())},
        sheet_({.dark = arguments.optional_text("theme") == "dark"}) {
    if ((format_ == "png" || format_ == "pdf") && destination_.is_terminal())
      throw UsageError("--format " + format_ + " needs --output FILE");
  }

  const std::string& format() const { return format_; }
  void write(std::string_view bytes) { destination_.write(bytes); }

  void add(const auto& report) {
    if (is_picture(format_)) return add_report(sheet_, report);
    write(format_ == "json" ? report_json(report)
                            : (std::exchange(is_first_, false) ? "" : "\n") + draw_report(report, style_));
  }

  void finish() {
    if (is_picture(format_)) write(sheet_.file(format_));
    destination_.commit();
  }

 private:
  static std::string format_of(const Arguments& arguments) {
    const std::vector<std::string>& formats = std::ranges::find(arguments.options(), "format", &Option::name)->choices;
    return output_format(arguments, {formats.begin() + 1, formats.end()});
  }

  std::string format_;
  Destination destination_;
  inspect::TerminalStyle style_;
  inspect::SvgSheet sheet_;
  bool is_first_ = true;
};

}  // namespace heed::cli
