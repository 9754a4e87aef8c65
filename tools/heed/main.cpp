#include <sched.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>
#include <sstream>

#include <heed/error.hpp>

#include "device/cpu/machine.hpp"
#include "options/command.hpp"
#include "options/help.hpp"
#include "output.hpp"
#include "support/printable.hpp"
#include "support/suggest.hpp"

namespace heed::cli {
namespace {

#ifdef __linux__
// As it is loaded, OpenBLAS starts a worker for each further processor. Under a low `ulimit -v` one waits for its
// buffer for ever, and so does whoever stops it. So until `main` this process has one processor.
cpu_set_t all_processors;

void hide_processors() {
  if (sched_getaffinity(0, sizeof(cpu_set_t), &all_processors) != 0) return;
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(cpu_set_t), &one);
}
[[gnu::used, gnu::section(".preinit_array")]] void (*const before_libraries)() = hide_processors;

void restore_processors() { sched_setaffinity(0, sizeof(cpu_set_t), &all_processors); }
#else
void restore_processors() {}
#endif

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

const Command& find_command(std::span<const Command> commands, const std::string& name) {
  std::vector<std::string> names{"help", "--version"};
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  if (const std::string hint = suggestion(name, names); !hint.empty()) {
    throw UsageError("there is no command '" + name + "'" + hint);
  }
  if (name.starts_with('-')) throw UsageError("the command comes before " + name + "; see heed --help");
  throw UsageError("there is no command '" + name + "'; see heed --help");
}

void dispatch(std::span<const std::string> words) {
  const std::vector<Command> commands = all_commands();
  const int columns = terminal_width();
  if (words.empty()) throw UsageError("name a command\n\n" + overview(commands, columns));
  if (words[0] == "--version") return print("heed " HEED_RELEASE "\n");
  if (words[0] == "help" || asks_for_help(words[0])) {
    const bool general = words.size() == 1 || words[1] == "help" || asks_for_help(words[1]);
    return print(general ? overview(commands, columns) : help(find_command(commands, words[1]), columns));
  }
  const Command& command = find_command(commands, words[0]);
  if (std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), asks_for_help)) {
    return print(help(command, columns));
  }
  command.run(Arguments(command, words.subspan(1)));
}

int fail(const std::string& message, int status) {
  std::fflush(stdout);
  std::istringstream lines("heed: " + message);
  for (std::string line; std::getline(lines, line);) std::fputs((printable(line) + "\n").c_str(), stderr);
  return status;
}

}  // namespace
}  // namespace heed::cli

int main(int argc, char** argv) {
  using namespace heed::cli;
  restore_processors();
  // With these ignored, a closed pipe or a file size limit is a failed write, which unwinds and cleans up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  heed::stop_blas_threads();
  try {
    const auto words = std::span(argv, argc).subspan(std::min(argc, 1));
    dispatch(std::vector<std::string>(words.begin(), words.end()));
    flush_output();
    return 0;
  } catch (const ReaderGone&) {
    return 0;
  } catch (const AlreadyReported&) {
    return 1;
  } catch (const heed::UsageError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; try a smaller batch or model, or fewer --threads", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
