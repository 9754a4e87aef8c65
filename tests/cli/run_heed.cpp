#include "run_heed.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "cli/heed_path.hpp"

extern char** environ;

namespace heed::test {
namespace {

std::array<int, 2> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return ends;
}

void shut(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

void drain(int& descriptor, std::string& text) {
  std::array<char, 65536> block{};
  const ssize_t count = read(descriptor, block.data(), block.size());
  if (count <= 0) return shut(descriptor);
  text.append(block.data(), count);
}

std::vector<std::string> environment_for(const Launch& launch) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (name != "COLUMNS" && name != "NO_COLOR" && !launch.environment.contains(name)) entries.push_back(text);
  }
  for (const auto& [name, value] : launch.environment) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

}  // namespace

Launch under_limits(const std::string& commands) {
  // Each thread of OpenBLAS reserves memory.
  return {.environment = {{"OPENBLAS_NUM_THREADS", "1"}},
          .through = {"/bin/sh", "-c", commands + R"( && exec "$0" "$@")"}};
}

Process::Process(const Words& arguments, const Launch& launch) {
  std::signal(SIGPIPE, SIG_IGN);
  std::vector<std::string> words = launch.through;
  const char* other_tool = std::getenv("HEED_TOOL");
  words.emplace_back(other_tool != nullptr ? other_tool : heed_path);
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<std::string> environment = environment_for(launch);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(environment);
  const auto in = open_pipe();
  const auto out = open_pipe();
  const auto err = open_pipe();

  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot start heed");
  if (pid_ == 0) {
    for (const int number : {SIGPIPE, SIGINT}) std::signal(number, SIG_DFL);
    dup2(in[0], STDIN_FILENO);
    dup2(launch.stdout_file.empty() ? out[1] : open(launch.stdout_file.c_str(), O_WRONLY | O_CREAT, 0600),
         STDOUT_FILENO);
    dup2(err[1], STDERR_FILENO);
    if (launch.file_size_limit) {
      const rlimit limit{*launch.file_size_limit, *launch.file_size_limit};
      setrlimit(RLIMIT_FSIZE, &limit);
    }
    execve(argv[0], argv.data(), envp.data());
    _exit(127);
  }
  for (const int end : {in[0], out[1], err[1]}) close(end);
  in_ = in[1];
  out_ = out[0];
  err_ = err[0];
  fcntl(in_, F_SETFL, O_NONBLOCK);
}

Process::~Process() {
  for (int* descriptor : {&in_, &out_, &err_}) shut(*descriptor);
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

/// Serves all three pipes at once, so that neither process can block the other.
void Process::pump() {
  if (out_ < 0 && err_ < 0 && unsent_.empty()) throw std::runtime_error("heed ended early: " + outcome_.err);
  std::array<pollfd, 3> pipes{{{unsent_.empty() ? -1 : in_, POLLOUT, 0}, {out_, POLLIN, 0}, {err_, POLLIN, 0}}};
  if (poll(pipes.data(), pipes.size(), 120'000) == 0) throw std::runtime_error("heed is silent: " + outcome_.err);
  if (pipes[0].revents != 0) {
    const ssize_t count = ::write(in_, unsent_.data(), unsent_.size());
    if (count >= 0 || errno != EAGAIN) unsent_.erase(0, count >= 0 ? count : unsent_.size());
  }
  if (pipes[1].revents != 0) drain(out_, outcome_.out);
  if (pipes[2].revents != 0) drain(err_, outcome_.err);
}

void Process::write(std::string_view input) {
  unsent_ = input;
  while (!unsent_.empty()) pump();
}

std::string Process::read_line() {
  while (outcome_.out.find('\n') == std::string::npos) pump();
  std::string line = outcome_.out.substr(0, outcome_.out.find('\n'));
  outcome_.out.erase(0, line.size() + 1);
  return line;
}

void Process::await_error_text(std::string_view text) {
  while (outcome_.err.find(text) == std::string::npos) pump();
}

void Process::close_stdout() { shut(out_); }

void Process::signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

Outcome Process::finish() {
  shut(in_);
  while (out_ >= 0 || err_ >= 0) pump();
  if (int status = 0; pid_ > 0 && waitpid(std::exchange(pid_, -1), &status, 0) > 0) {
    outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return outcome_;
}

Outcome run_heed(const Words& arguments, std::string_view input, const Launch& launch) {
  Process process(arguments, launch);
  process.write(input);
  return process.finish();
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> command_names() {
  const std::string overview = run_heed({"--help"}).out;
  const std::size_t list = overview.find("Commands:\n") + 10;
  std::vector<std::string> names;
  for (const std::string& line : lines_of(overview.substr(list, overview.find("\n\n", list) - list))) {
    if (line.at(2) != ' ') names.push_back(line.substr(2, line.find(' ', 2) - 2));
  }
  if (names.size() < 2) throw std::runtime_error("the help lists no commands");
  return names;
}

}  // namespace heed::test
