#include "options/command.hpp"

#include <utility>

namespace heed::cli {
namespace {

template <class Field, class Value>
Option with(Option option, Field Option::*field, Value value) {
  option.*field = std::move(value);
  return option;
}

Option make(std::string name, std::string help, Takes takes, std::string placeholder) {
  return {.name = std::move(name), .help = std::move(help), .takes = takes, .placeholder = std::move(placeholder)};
}

Option bounded(Option option, double lowest, double highest) {
  option.lowest = lowest;
  option.highest = highest;
  return option;
}

}  // namespace

Option Option::by_default(std::string value) const { return with(*this, &Option::fallback, std::move(value)); }
Option Option::required() const { return with(*this, &Option::is_required, true); }
Option Option::repeatable() const { return with(*this, &Option::is_repeatable, true); }
Option Option::or_letter(char letter) const { return with(*this, &Option::letter, letter); }
Option Option::under(std::string heading) const { return with(*this, &Option::heading, std::move(heading)); }
Option Option::offering(std::vector<std::string> words) const {
  return with(*this, &Option::choices, std::move(words));
}

Option Option::only_for(std::vector<Family> suited) const { return with(*this, &Option::families, std::move(suited)); }

std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists) {
  std::vector<Option> all;
  for (const std::vector<Option>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Option flag(std::string name, std::string help) { return make(std::move(name), std::move(help), Takes::nothing, ""); }

Option text(std::string name, std::string placeholder, std::string help) {
  return make(std::move(name), std::move(help), Takes::text, std::move(placeholder));
}

Option file(std::string name, std::string help) { return make(std::move(name), std::move(help), Takes::file, "FILE"); }

Option folder(std::string name, std::string help) {
  return make(std::move(name), std::move(help), Takes::folder, "DIR");
}

Option choice(std::string name, std::vector<std::string> choices, std::string help) {
  Option option = make(std::move(name), std::move(help), Takes::choice, "");
  for (const std::string& word : choices) option.placeholder += (option.placeholder.empty() ? "" : "|") + word;
  option.choices = std::move(choices);
  return option;
}

Option integer(std::string name, std::string help, std::int64_t lowest, std::int64_t highest) {
  return bounded(make(std::move(name), std::move(help), Takes::integer, "N"), static_cast<double>(lowest),
                 static_cast<double>(highest));
}

Option number(std::string name, std::string help, double lowest, double highest) {
  return bounded(make(std::move(name), std::move(help), Takes::number, "X"), lowest, highest);
}

std::vector<Option> general_options() {
  return {integer("threads", "Threads to use (default: every processor available)", 1, 1024).under("General"),
          flag("help", "Print the command's help").or_letter('h')};
}

}  // namespace heed::cli
