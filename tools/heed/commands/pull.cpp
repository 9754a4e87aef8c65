#include <fmt/core.h>

#include <set>

#include "options/command.hpp"
#include "output.hpp"
#include "store/arch/architecture.hpp"
#include "store/hub/http.hpp"
#include "store/hub/pull.hpp"
#include "store/model_folder.hpp"
#include "support/interrupts.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "support/system.hpp"

namespace heed::cli {
namespace {

/// One bar for each file, and a line that stays when the file is whole.
class Display {
 public:
  void operator()(const std::string& file, std::uint64_t done, std::uint64_t total) {
    if (file != file_) {
      file_ = file;
      progress_.emplace();
    }
    if (done == 0 || !progress_) return;
    const std::string status = printable(file) + (done < 1'000'000 ? fmt::format("  {:.1f} kB", done / 1e3)
                                                                   : fmt::format("  {:.1f} MB", done / 1e6));
    if (done != total) return progress_->update(total == 0 ? -1 : static_cast<double>(done) / total, status);
    progress_->print(status);
    progress_.reset();
  }

  void clear() {
    file_.clear();
    progress_.reset();
  }

 private:
  std::string file_;
  std::optional<Progress> progress_;
};

std::filesystem::path download(const std::string& name) {
  for (const char* variable : {"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}) {
    if (HubName::parse(name) && is_hub_flag_set(variable))
      throw Unreachable(fmt::format("{} is set, so {} is not downloaded", variable, name));
  }
  PullSettings settings;
  if (const std::string endpoint = environment("HF_ENDPOINT"); !endpoint.empty()) {
    settings.endpoint = endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
  }
  settings.token = hub_token();
  const Interrupts interrupts;
  Display display;
  settings.progress = [&](const std::string& file, std::uint64_t done, std::uint64_t total) {
    if (interrupts.received() != 0) throw Error("interrupted; the next pull goes on from here");
    display(file, done, total);
  };
  settings.warn = [&](const std::string& message) {
    display.clear();
    warn(message);
  };
  return pull_model(name, settings);
}

bool is_runnable(const std::string& name) {
  try {
    const auto snapshot = HubName::parse(name) ? CachedRepository(name).find("main") : std::nullopt;
    if (snapshot) architecture_of(JsonObject::read(*snapshot / "config.json"));
    return snapshot.has_value();
  } catch (const Error&) {
    // Other programs share the cache, and keep other architectures there.
    return false;
  }
}

void print_cached_names() {
  constexpr std::string_view lead = "models--";
  std::set<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(hub_cache_folder(), absent)) {
    std::string name = entry.path().filename();
    if (!name.starts_with(lead)) continue;
    name.erase(0, lead.size());
    if (const std::size_t dashes = name.find("--"); dashes != std::string::npos) name.replace(dashes, 2, "/");
    if (is_runnable(name)) names.insert(name);
  }
  for (const std::string& name : names) print(name + "\n");
}

void run_pull(const Arguments& arguments) {
  if (arguments.has("list")) {
    if (!arguments.operands().empty()) throw UsageError("--list takes no name");
    return print_cached_names();
  }
  if (arguments.operands().size() != 1) throw UsageError("name one model, as in: heed pull google-t5/t5-small");
  const std::string& name = arguments.operands().front();
  try {
    print(download(name).string() + "\n");
  } catch (const Unreachable& failure) {
    const auto cached = find_in_cache(HubName::parse(name).value());
    if (!cached) throw;
    with_context(fmt::format("{}; and the cache has no whole copy", failure.what()),
                 [&] { open_model(cached->string()); });
    warn(fmt::format("{}; keeping what the cache holds", failure.what()));
    print(cached->string() + "\n");
  }
}

}  // namespace

Command pull_command() {
  return {
      .name = "pull",
      .summary = "Download a model from the Hugging Face hub",
      .usage = {"NAME[@REVISION]", "--list"},
      .description =
          "Fetches the files that heed needs into the cache that Hugging Face's own libraries use, and prints "
          "their folder. After that, --model NAME works without a network. A busy server is tried again, and a "
          "download that broke off goes on where it was.\n"
          "HF_HOME or HF_HUB_CACHE moves the cache, HF_ENDPOINT names another server, HF_HUB_OFFLINE=1 forbids "
          "requests, and HF_TOKEN or the token that `hf auth login` saved gives access to private and gated models.",
      .takes_operands = true,
      .options = {flag("list", "Download nothing; print the names of the cached models that heed can run")},
      .examples = {{"Download a model", "heed pull google-t5/t5-small"}},
      .run = run_pull};
}

}  // namespace heed::cli
