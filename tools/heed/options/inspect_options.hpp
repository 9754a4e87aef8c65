// The options that the commands share that look inside a model.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/corpus_attention.hpp"
#include "analysis/selection.hpp"
#include "options/command.hpp"
#include "render/colours.hpp"
#include "support/progress.hpp"

namespace heed::cli {

Option kind_option(std::string help);
/// The kinds that a value of `--kind` stands for. Throws UsageError for one that the family lacks.
std::vector<AttentionKind> kinds_of(Family family, std::string_view name);

inspect::Weighting weighting_from(const Arguments& arguments);

/// What every such command takes: the second text of a prompt, the conditions, the precision and the device.
std::vector<Option> reading_options();
/// The last of those, from `--prefix` to `--device`.
std::vector<Option> running_options();

Option answer_option(std::string help);
Option versus_option();
Option after_option();
Option theme_option();

/// Shows how many of so many pairs are done, and warns of those that are skipped.
inspect::CorpusListener corpus_listener(const Arguments& arguments, std::size_t pairs, Progress& progress);

/// `--format`, or else the one of these that the extension of `--output` names, or else "text".
std::string output_format(const Arguments& arguments, const std::vector<std::string>& known);
inline bool is_picture(std::string_view format) { return format == "svg" || format == "png" || format == "pdf"; }

/// An option whose value is a number, "mean" or, if allowed, "all". Without the option the pick is automatic.
inspect::Pick pick_from(const Arguments& arguments, std::string_view name, bool allows_all);

Option colour_option();
/// `is_seen` says whether the output goes to a terminal.
inspect::ColourDepth colours_for(const Arguments& arguments, bool is_seen);

}  // namespace heed::cli
