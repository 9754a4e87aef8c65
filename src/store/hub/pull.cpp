#include "store/hub/pull.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "store/arch/adapters.hpp"
#include "store/arch/sentence_transformers.hpp"
#include "store/formats/weight_files.hpp"
#include "store/hub/partial_download.hpp"
#include "store/hub/remote.hpp"
#include "store/model_folder.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

/// Stands for the commit on a plain file server, which names none. Its files are fetched again on each pull.
const std::string no_commit(40, '0');

/// `is_base` says that an adapter asked for the model.
fs::path pull_named(const std::string& text, const PullSettings& settings, bool is_base);

class Puller {
 public:
  Puller(const HubName& name, const PullSettings& settings, bool is_base)
      : name_(name),
        is_base_(is_base),
        settings_(settings),
        remote_{name.repository, name.revision, &settings},
        cached_(name.repository, settings.cache) {}

  /// Returns nothing if the hub has no such model.
  std::optional<fs::path> run() {
    auto config = remote_.look_up("config.json");
    if (const auto adapter = remote_.look_up(adapter_config_name)) config = adapter;
    if (!config && name_.revision != "main" &&
        RemoteRepository{name_.repository, "main", &settings_}.look_up("config.json"))
      throw Error(
          fmt::format("{}: the model has no revision '{}', or no config.json in it; name a branch, a tag, a whole "
                      "commit hash or refs/pr/N",
                      name_.repository, name_.revision));
    if (!config) return std::nullopt;
    config->name == adapter_config_name ? fetch_adapter(*config) : fetch_model(*config);
    for (const std::string& file : withdrawn_) fs::remove(snapshot() / file);
    for (const fs::directory_entry& blob : fs::directory_iterator(cached_.blobs()))
      if (blob.path().extension() == PartialDownload::kept_extension) fs::remove(blob);
    open_model(snapshot().string());
    if (name_.revision != commit_) {
      make_folder(cached_.ref(name_.revision).parent_path());
      write_file(cached_.ref(name_.revision), commit_);
    }
    return snapshot();
  }

 private:
  fs::path snapshot() const { return cached_.snapshot(commit_); }

  /// Nothing is written to the cache until `check` has shown that heed can run the model. All files come from the same
  /// commit, even if the branch moves meanwhile.
  void fetch_config(const RemoteFile& file, const std::function<void(const JsonObject&)>& check) {
    if (!file.commit.empty()) remote_.revision = commit_ = file.commit;
    std::string text;
    remote_.download(
        file, 0, [&](std::string_view bytes) { text += bytes; }, [&] { text.clear(); });
    with_context(name_.repository + "/" + file.name, [&] { check(JsonObject::parse(text)); });

    make_folder(snapshot());
    make_folder(cached_.blobs());
    lock_.emplace(cached_.folder());
    for (const fs::path& folder : {snapshot(), cached_.blobs()}) remove_partial_files(folder);
    keep(file, [&](const fs::path& home) { write_file(home, text); });
  }

  void fetch_model(const RemoteFile& config) {
    const Architecture* architecture = nullptr;
    ModelConfig shape;
    fetch_config(config, [&](const JsonObject& json) {
      architecture = &architecture_of(json);
      validate(shape = architecture->read_config(json));
    });
    fetch("generation_config.json");
    fetch_tokenizer(*architecture);
    if (shape.family == Family::encoder) fetch_embedding_settings();
    fetch_weights();
  }

  void fetch_adapter(const RemoteFile& config) {
    std::string base;
    fetch_config(config, [&](const JsonObject& json) {
      base = peft_base_model(json);
      if (is_base_) throw Error("the base model of an adapter is itself an adapter");
      if (!HubName::parse(base)) throw Error(fmt::format("its base model '{}' is not on the hub", base));
    });
    if (!fetch(adapter_weight_names[0])) require(adapter_weight_names[1]);
    for (const char* file : {"config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
                             "added_tokens.json", "chat_template.jinja"})
      fetch(file);
    fetch_embedding_settings();
    pull_named(base, settings_, true);
  }

  void fetch_embedding_settings() {
    if (!fetch(embedding_file_names[0])) return note_lacking(snapshot(), embedding_file_names[0]);
    for (const char* file : std::span(embedding_file_names).subspan(1)) fetch(file);
  }

  void fetch_tokenizer(const Architecture& architecture) {
    for (const char* file : {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"}) fetch(file);
    for (const std::vector<std::string>& choices : architecture.tokenizer_files) {
      const bool found = std::any_of(choices.begin(), choices.end() - 1, [&](const auto& file) { return fetch(file); });
      if (!found && !choices.back().empty()) require(choices.back());
    }
  }

  void fetch_weights() {
    // Another program may have fetched the weights in a form that is not heed's first choice.
    std::vector<std::string> choices(checkpoint_names.begin(), checkpoint_names.end());
    const std::string present = commit_ == no_commit ? "" : find_checkpoint(snapshot()).filename();
    std::stable_partition(choices.begin(), choices.end(), [&](const std::string& file) { return file == present; });
    const auto chosen = std::find_if(choices.begin(), choices.end(), [&](const auto& file) { return fetch(file); });
    if (chosen == choices.end())
      throw Error(fmt::format("{}: it has no weights as safetensors or for PyTorch", name_.repository));
    withdrawn_.insert(withdrawn_.end(), choices.begin(), commit_ == no_commit ? choices.end() : chosen);
    std::erase(withdrawn_, *chosen);
    for (const std::string& shard : shard_names(snapshot() / *chosen))
      if (shard != *chosen) require(shard);
  }

  void require(const std::string& file) {
    if (!fetch(file))
      throw Error(fmt::format("{}: the hub has no {} for this model, and heed needs it", name_.repository, file));
  }

  /// Puts a file into the snapshot. Returns false if the model has none of that name.
  bool fetch(const std::string& name) {
    const auto file = remote_.look_up(name);
    if (file) keep(*file, [&](const fs::path& home) { download(*file, home); });
    if (!file && commit_ == no_commit) withdrawn_.push_back(name);
    return file.has_value();
  }

  void download(const RemoteFile& file, const fs::path& home) const {
    PartialDownload partial(home, file.has_sha256);
    for (const bool is_last_try : {false, true}) {
      remote_.download(
          file, partial.size(), [&](std::string_view bytes) { partial.append(bytes); }, [&] { partial.clear(); });
      if (!file.has_sha256 || hub_module().sha256_of(partial.path()) == file.hash) return partial.commit();
      partial.clear();
      const std::string fault =
          fmt::format("{}/{}: hash mismatch: the download does not have the SHA-256 that the hub gives",
                      name_.repository, file.name);
      if (is_last_try) throw Error(fault + ", twice; the server's copy may be damaged");
      settings_.warn(fault + "; downloading it again");
    }
  }

  /// Calls `fill` only if the cache has no whole copy.
  void keep(const RemoteFile& file, const std::function<void(const fs::path&)>& fill) const {
    const auto is_whole = [&](const fs::path& copy) {
      return fs::exists(copy) && (file.size == 0 || fs::file_size(copy) == file.size);
    };
    const fs::path entry = snapshot() / file.name, home = file.hash.empty() ? entry : cached_.blobs() / file.hash;
    const bool is_outdated =
        !file.hash.empty() && fs::is_symlink(entry) && fs::read_symlink(entry).filename() != file.hash;
    if (commit_ != no_commit && !is_outdated && is_whole(entry)) return;
    make_folder(entry.parent_path());
    if (file.hash.empty() || !is_whole(home)) fill(home);
    if (file.hash.empty()) return;
    fs::remove(entry);
    std::error_code no_links;
    fs::create_symlink(home.lexically_relative(entry.parent_path()), entry, no_links);
    if (no_links) fs::rename(home, entry);
    sync_folder(snapshot());
  }

  HubName name_;
  bool is_base_;
  const PullSettings& settings_;
  RemoteRepository remote_;
  CachedRepository cached_;
  std::optional<FolderLock> lock_;
  std::string commit_ = no_commit;
  /// Files that the server no longer has, and that heed would read in place of those that it has.
  std::vector<std::string> withdrawn_;
};

fs::path pull_named(const std::string& text, const PullSettings& settings, bool is_base) {
  const std::optional<HubName> name = HubName::parse(text);
  if (!name)
    throw UsageError(fmt::format("'{}' is not the name of a model on the hub, such as google-t5/t5-small", text));
  if (std::ranges::any_of(settings.token.secret, [](char c) { return c <= ' ' || c > '~'; }))
    throw Error(settings.token.source + " holds a space, a line break or another character that no token has");
  // The hub redirects a short name, but a mirror may know just the full one.
  const std::optional<HubName> full = name->with_owner();
  std::optional<fs::path> folder;
  try {
    folder = Puller(*name, settings, is_base).run();
  } catch (const Forbidden&) {
    if (!full) throw;
  }
  if (!folder && full) folder = Puller(*full, settings, is_base).run();
  if (folder) return *folder;
  throw Error(fmt::format("{}: the hub has no such model, or it has no config.json; check the name{}", text,
                          text.find('/') == std::string::npos ? ", which is usually OWNER/NAME" : ""));
}

}  // namespace

fs::path pull_model(const std::string& text, const PullSettings& settings) { return pull_named(text, settings, false); }

}  // namespace heed
