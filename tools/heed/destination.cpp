#include "destination.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include <heed/error.hpp>

#include "output.hpp"
#include "store/model_folder.hpp"

namespace heed::cli {
namespace {

namespace fs = std::filesystem;

// A signal handler can reach nothing but a global.
std::atomic<const char*> unfinished_file = nullptr;

void remove_unfinished_and_end(int number) {
  if (const char* name = unfinished_file) unlink(name);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

/// Weights, settings, tokenizers, checkpoints, logs and held-out text. Other files may be the user's earlier results.
bool belongs_to_model(const fs::path& name) {
  constexpr std::array extensions{".json", ".safetensors", ".bin", ".model", ".spm", ".jinja"};
  constexpr std::array endings{"log.jsonl", "vocab.txt", "merges.txt", "spacing.tsv"};
  return std::ranges::count(extensions, name.extension()) > 0 || name.stem() == "valid" ||
         std::ranges::any_of(endings, [&](const char* ending) { return name.string().ends_with(ending); });
}

void refuse_files_in_use(const Arguments& arguments, const fs::path& output) {
  std::vector<std::string> inputs;
  for (const Option& option : arguments.options()) {
    if (option.takes == Takes::file && option.name != "output")
      std::ranges::copy(arguments.all(option.name), std::back_inserter(inputs));
  }
  if (arguments.declares("steer")) {
    for (const std::string& vector : arguments.all("steer")) inputs.push_back(vector.substr(0, vector.rfind(':')));
  }
  if (std::ranges::count(inputs, "-") > 0 ||
      (arguments.declares("input") && !arguments.has("input") && arguments.operands().empty()))
    inputs.emplace_back("/dev/stdin");
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (fs::equivalent(output, input, absent))
      throw UsageError("--output " + output.string() + " is also the input; choose another name");
  }
  std::vector<std::string> models = arguments.all("model");
  for (const char* other : {"rerank", "with"})
    if (arguments.declares(other) && arguments.has(other)) models.push_back(arguments.text(other));
  for (const std::string& model : models) {
    if (fs::equivalent(output, model, absent))
      throw UsageError("--output " + output.string() + " is the model; choose another name");
    for (const fs::directory_entry& entry : fs::directory_iterator(locate_model(model), absent)) {
      if (!belongs_to_model(entry.path().filename()) || !fs::equivalent(output, entry, absent)) continue;
      throw UsageError("--output " + output.string() +
                       " would replace a file in the model's folder; choose another name");
    }
  }
}

}  // namespace

std::string output_extension(const Arguments& arguments) {
  std::string extension = fs::path(arguments.optional_text("output").value_or("")).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool wants_json(const Arguments& arguments) {
  if (arguments.has("format")) return arguments.text("format") == "json";
  return output_extension(arguments) == ".json" || output_extension(arguments) == ".jsonl";
}

Destination::Destination(const Arguments& arguments) {
  const std::string name = arguments.optional_text("output").value_or("-");
  if (name == "-" || name == "/dev/stdout") return;
  if (name.empty()) throw UsageError("--output needs a file name");
  std::error_code absent;
  if (fs::is_other(name, absent)) {
    if (std::freopen(name.c_str(), "w", stdout) != nullptr) return;
    throw Error(name + ": cannot write: " + std::generic_category().message(errno));
  }
  if (fs::exists(name, absent)) refuse_files_in_use(arguments, name);
  path_ = fs::is_symlink(name, absent) ? fs::weakly_canonical(name) : fs::path(name);
  unfinished_file = file_.emplace(path_).partial().c_str();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, remove_unfinished_and_end) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Destination::~Destination() { unfinished_file = nullptr; }

bool Destination::is_terminal() const { return !file_ && stdout_is_terminal(); }

void Destination::write(std::string_view text) {
  if (file_) return file_->write(text);
  print(text);
  flush_output();
}

void Destination::rewind() { file_.value().rewind(); }

void Destination::commit() {
  unfinished_file = nullptr;
  if (file_) file_->commit();
}

}  // namespace heed::cli
