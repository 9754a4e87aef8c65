#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "escape.hpp"
#include "options/command.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "train/fingerprint.hpp"
#include "train/tasks/tasks.hpp"
#include "train/trainer.hpp"

namespace heed::cli {
namespace {

Option option_for(const SettingInfo& info) {
  Option option{std::string(info.name), std::string(info.help), Takes::text, std::string(info.value)};
  option.is_repeatable = info.type == SettingType::list;
  option.lowest = info.least;
  option.highest = info.most;
  if (info.type == SettingType::flag) option.takes = Takes::nothing;
  if (info.value == "FILE") option.takes = Takes::file;
  if (info.value == "DIR") option.takes = Takes::folder;
  if (info.value == "MODEL") option.takes = Takes::model;
  if (info.type == SettingType::integer) option.takes = Takes::integer;
  if (info.type == SettingType::number) option.takes = Takes::number;
  if (info.has_choices()) {
    option.takes = Takes::choice;
    option.choices = choices_in(info.value);
  }
  return option;
}

Choices flags_from(const Arguments& arguments) {
  Choices flags;
  for (const SettingGroup& group : setting_table) {
    for (const SettingInfo& info : group.settings) {
      if (!arguments.has(info.name)) continue;
      for (const std::string& value :
           info.type == SettingType::list ? arguments.all(info.name) : std::vector{arguments.text(info.name)})
        flags.assign(info, value);
    }
  }
  return flags;
}

std::string shell_word(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string(word);
  return single_quoted(printable(word));
}

/// As it was typed, so that a command can be pasted even when heed is not on the PATH.
std::string program() {
#ifdef __GLIBC__
  return shell_word(program_invocation_name);
#else
  return "heed";
#endif
}

std::string resuming_command(const Arguments& arguments, int ranks) {
  std::string command = (ranks > 1 ? fmt::format("mpirun -np {} ", ranks) : "") + program() + " train";
  std::string_view before;
  for (const std::string& word : arguments.words()) {
    if (before != "--pause-at" && !word.starts_with("--pause-at")) command += " " + shell_word(word);
    before = word;
  }
  return arguments.has("resume") ? command : command + " --resume";
}

void print_demo_result(const TrainingOutcome& outcome, const std::string& folder) {
  constexpr std::string_view sentence = "the king says that a small dog has chased the cats";
  print(outcome.conclusion + "\n\n");
  print(fmt::format("Try next:\n  {0} translate --model {1} \"{2}\"\n  {0} attend --model {1} \"{2}\"\n", program(),
                    shell_word(folder), sentence));
}

/// Returns the signal that interrupted it, or 0.
int lead(const Arguments& arguments, const Choices& given, Ranks& ranks) {
  const TrainingOutcome outcome = train(given, every_task, ranks, warn);
  if (!outcome.finished) {
    const std::string model = outcome.model_step == outcome.step
                                  ? ""
                                  : fmt::format("; the model is that of step {}, the best so far", outcome.model_step);
    const std::string message = fmt::format("Stopped and saved after step {}{}. To go on:\n  {}\n", outcome.step, model,
                                            resuming_command(arguments, ranks.size()));
    std::fputs(message.c_str(), stderr);
    return outcome.signal;
  }
  const std::string folder = *given.get<std::string>("out");
  print(fmt::format("Saved the model of step {} in {}{}\n", outcome.model_step, printable(folder),
                    outcome.validation.empty() ? "" : ": validation " + outcome.validation));
  if (!outcome.conclusion.empty()) print_demo_result(outcome, folder);
  return 0;
}

void run_train(const Arguments& arguments) {
  const Choices flags = flags_from(arguments);
  int signal = 0;
  std::exception_ptr failure;
  {
    const ProcessGroup group(std::filesystem::path(HEED_MODULE_DIR).lexically_relative(HEED_TOOL_DIR));
    const auto call = Fingerprint().add(HEED_RELEASE, flags.to_json(), flags.get<std::string>("out").value_or(""),
                                        flags.get<std::string>("config").value_or(""));
    try {
      Ranks ranks(group, {.threads = arguments.threads(), .device = arguments.text("device")}, call.value());
      if (group.rank() != 0) return ranks.follow(every_task.make_objective);
      signal = lead(arguments, flags.with_config_file(), ranks);
    } catch (...) {
      failure = std::current_exception();  // the other ranks have been told to leave, so the job ends in good order
    }
  }
  if (failure) std::rethrow_exception(failure);
  // The shell's convention, so that a script does not take the model for finished.
  if (signal != 0) std::exit(128 + signal);
}

}  // namespace

Command train_command() {
  Command command{
      .name = "train",
      .summary = "Train a language model or a translator, or fine-tune any model",
      .usage = {"--demo --out DIR", "--text F [--text F ...] [--valid-text F] --out DIR",
                "--source F --target F [--valid-source F --valid-target F] --out DIR",
                "--data F [--valid-data F] [--columns A,B] --out DIR", "--init MODEL --data F [--lora RANK] --out DIR"},
      .description =
          "Learns a vocabulary and a Transformer, and saves the best model in DIR. With --init it fine-tunes: an "
          "encoder on labels, numbers, tags or pairs of texts, and a language model on text or conversations. Whatever "
          "is not given "
          "is chosen to suit the data and the budget, and recorded in DIR/settings.json. Ctrl-C saves "
          "and stops; the same command with --resume goes on. Under mpirun, the ranks share each update.",
      .examples =
          {{"See it work, with no files", "heed train --demo --out demo"},
           {"A language model in three minutes", "heed train --text shakespeare.txt --minutes 3 --out bard"},
           {"A translator in ten", "heed train --source train.en --target train.de --minutes 10 --out en-de"},
           {"Take two columns of a table", "heed train --data phrases.csv --columns english,french --out en-fr"},
           {"Fine-tune a model", "heed train --init en-de --data legal.tsv --epochs 3 --out en-de-legal"},
           {"A classifier from a table",
            "heed train --init sentence-transformers/all-MiniLM-L6-v2 --data tickets.csv --minutes 3 --out router"},
           {"An assistant, with LoRA",
            "heed train --init HuggingFaceTB/SmolLM2-135M-Instruct --data chats.jsonl --lora 8 --out helper"},
           {"Repeat a run with one change", "heed train --config en-de/settings.json --seed 2 --out again"}},
      .run = run_train};
  for (const SettingGroup& group : setting_table) {
    for (const SettingInfo& info : group.settings) {
      command.options.push_back(option_for(info));
      if (&info == &group.settings.front()) command.options.back().heading = group.title;
    }
  }
  // It is no setting: as with --threads, each rank has its own, and a resumed run may have another.
  command.options.push_back(device_option());
  return command;
}

}  // namespace heed::cli
