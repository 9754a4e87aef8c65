// A subcommand as data, from which come its parser, its help, the completion scripts and the man page.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config.hpp"

namespace heed::cli {

/// What follows an option's name. `file`, `folder` and `model` are text that a shell can complete.
enum class Takes { nothing, text, file, folder, model, choice, integer, number };

/// Made by the functions below: `integer("beam", "Beam width", 1, 256).by_default("5")`.
struct Option {
  std::string name;  ///< without the dashes
  std::string help;
  Takes takes = Takes::nothing;
  std::string placeholder{};
  std::vector<std::string> choices{};  ///< all that a `choice` takes; for `text`, words that a shell offers
  double lowest = 0;
  double highest = 0;
  std::optional<std::string> fallback{};
  bool is_required = false;
  bool is_repeatable = false;
  char letter = 0;
  std::string heading{};
  std::vector<Family> families{};  ///< of the models that it is for; empty means any

  Option by_default(std::string value) const;
  Option required() const;
  /// Every use counts; otherwise a second is an error.
  Option repeatable() const;
  /// Also answers to `-letter`.
  Option or_letter(char letter) const;
  /// Help starts a new section, with this heading, at this option.
  Option under(std::string heading) const;
  /// A shell completes the value to one of these, though others are allowed.
  Option offering(std::vector<std::string> words) const;
  /// It is refused with a `--model` of another family.
  Option only_for(std::vector<Family> suited) const;
};

Option flag(std::string name, std::string help);
Option text(std::string name, std::string placeholder, std::string help);
Option file(std::string name, std::string help);
Option folder(std::string name, std::string help);
Option choice(std::string name, std::vector<std::string> choices, std::string help);
/// The bounds are inclusive.
Option integer(std::string name, std::string help, std::int64_t lowest,
               std::int64_t highest = std::numeric_limits<int>::max());
Option number(std::string name, std::string help, double lowest, double highest);

/// Lists of options, one after the other.
std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists);

struct Example {
  std::string comment;  ///< "Translate a file"
  std::string line;     ///< "heed translate --model demo --input test.en"
};

class Arguments;

struct Command {
  std::string name;
  std::string summary;                         ///< one line, for the list of subcommands
  std::vector<std::string> usage;              ///< each way to call it, after "heed NAME ": "--model M [TEXT...]"
  std::string description{};                   ///< help wraps it; "\n" starts a new paragraph
  bool takes_operands = false;                 ///< whether anything but options may follow
  std::vector<std::string> operand_choices{};  ///< operands that a shell offers
  std::vector<Option> options{};               ///< `all_commands` adds the general options
  std::vector<Example> examples{};
  void (*run)(const Arguments&) = nullptr;  ///< fails by throwing UsageError (exit 2) or anything else (exit 1)
};

/// `--threads` and `--help`.
std::vector<Option> general_options();

/// Every subcommand, in the order of the help.
std::vector<Command> all_commands();

/// The values of one call, each already checked against its option. Asking for a name that the command did not
/// declare is a std::logic_error.
class Arguments {
 public:
  /// `words` are those after the subcommand's name. Throws UsageError. `command` must outlive this.
  Arguments(const Command& command, std::span<const std::string> words);

  const std::vector<Option>& options() const { return command_->options; }
  bool declares(std::string_view name) const;
  /// Whether the option was given; a default does not count. This is how a flag is read.
  bool has(std::string_view name) const;

  /// The value or the default. With neither, a UsageError says that the option is needed.
  const std::string& text(std::string_view name) const;
  template <class T = int>
  T integer(std::string_view name) const {
    return static_cast<T>(std::stoll(text(name)));
  }
  template <class T = double>
  T number(std::string_view name) const {
    return static_cast<T>(std::stod(text(name)));
  }

  /// The same, but empty if there is neither a value nor a default.
  std::optional<std::string> optional_text(std::string_view name) const;
  template <class T = int>
  std::optional<T> optional_integer(std::string_view name) const {
    return optional_text(name) ? std::optional(integer<T>(name)) : std::nullopt;
  }
  template <class T = double>
  std::optional<T> optional_number(std::string_view name) const {
    return optional_text(name) ? std::optional(number<T>(name)) : std::nullopt;
  }

  /// Every value of a repeatable option.
  std::vector<std::string> all(std::string_view name) const;
  const std::vector<std::string>& operands() const { return operands_; }
  /// `--threads`; 0 means all that the process may use.
  int threads() const { return optional_integer("threads").value_or(0); }
  /// Whether `--ensemble` makes every `--model` count.
  bool is_ensemble() const { return declares("ensemble") && has("ensemble"); }

  /// Throws UsageError if more than one of these options was given.
  void at_most_one_of(const std::vector<std::string_view>& names) const;

  /// The words as they were given.
  const std::vector<std::string>& words() const { return words_; }

 private:
  const Option& declared(std::string_view name) const;
  void refuse_if_repeated(const Option& option) const;

  const Command* command_;
  std::vector<std::string> words_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::vector<std::string> operands_;
};

}  // namespace heed::cli
