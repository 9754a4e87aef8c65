#include "page.hpp"

#include "options/help.hpp"

namespace heed::cli {
namespace {

Listing usage_listing(const std::string& lead, std::span<const std::string> usages) {
  Listing listing;
  for (const std::string& usage : usages) listing.lines.push_back(lead + usage);
  return listing;
}

Listing example_listing(std::span<const Example> examples) {
  Listing listing{"Examples", {}};
  for (const Example& example : examples)
    listing.lines.insert(listing.lines.end(), {"# " + example.comment, example.line});
  return listing;
}

Definitions option_table(const OptionGroup& group) {
  Definitions table{group.heading, {}};
  for (const Option& option : group.options)
    table.rows.push_back({names_of(option), option.placeholder, meaning_of(option)});
  return table;
}

void add_command(Page& page, const Command& command) {
  page.insert(page.end(), {Heading{"heed " + command.name}, Paragraph{command.summary + "."},
                           usage_listing("heed " + command.name + " ", command.usage)});
  for (const std::string& text : paragraphs_of(command)) page.emplace_back(Paragraph{text});
  for (const OptionGroup& group : option_groups(command)) {
    if (group.heading != general_options().front().heading) page.emplace_back(option_table(group));
  }
  page.emplace_back(example_listing(command.examples));
}

Definitions exit_statuses() {
  return {"",
          {{"0", "", "Success"},
           {"1", "", "A failure, such as a file that cannot be read"},
           {"2", "", "A wrong call, such as an unknown option"},
           {"128+N", "", "Signal N ended the run; heed train saves first"}}};
}

Definitions variables() {
  return {
      "",
      {{"COLUMNS", "", "The width that help and text views fit (default: the terminal's, or 80)"},
       {"TERM, COLORTERM", "", "Which colours heed attend uses"},
       {"NO_COLOR", "", "If not empty, no colours unless --color always is given"},
       {"HF_HUB_CACHE, HF_HOME, XDG_CACHE_HOME", "",
        "Where pulled models lie; the first that is set decides (default: ~/.cache/huggingface/hub)"},
       {"XDG_CACHE_HOME", "", "heed train keeps the tokens of a large corpus in its folder heed (default: ~/.cache)"},
       {"HF_ENDPOINT", "", "The server of heed pull"},
       {"HF_TOKEN", "", "Gives heed pull access to private and gated models"}}};
}

}  // namespace

Page manual_page(std::span<const Command> commands) {
  Definitions list{"Commands", {}};
  for (const Command& command : commands) list.rows.push_back({command.name, "", command.summary});

  Page page{Heading{"Synopsis"},
            usage_listing("heed ", general_usage()),
            Heading{"Description"},
            Paragraph{"Results go to stdout; progress, warnings and errors go to stderr. A value follows its option "
                      "after a space or an equals sign, and every word after -- is an operand."},
            list,
            option_table({"Options of every command", general_options()}),
            example_listing(general_examples())};
  for (const Command& command : commands) add_command(page, command);
  page.insert(page.end(), {Heading{"Exit status"}, exit_statuses(), Heading{"Environment"}, variables()});
  return page;
}

}  // namespace heed::cli
