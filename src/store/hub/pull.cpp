#include "store/hub/pull.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "arch/architecture.hpp"
#include "store/formats/weight_files.hpp"
#include "store/hub/http.hpp"
#include "store/model_folder.hpp"
#include "support/errors.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

/// Stands for the commit on a plain file server, which names none. Its files are fetched again on each pull.
const std::string no_commit(40, '0');

constexpr std::uint64_t small_file_limit = std::uint64_t{64} << 20;
constexpr std::uint64_t weights_limit = std::uint64_t{256} << 30;

/// What the responses say about a file. The hub's own response comes first, and counts over that of its storage.
struct Facts {
  std::string commit;
  std::string hash;        ///< empty if the server gave none
  std::uint64_t size = 0;  ///< 0 if unknown

  void note(const HttpHead& head) {
    if (commit.empty()) commit = head.header("x-repo-commit");
    if (!commit.empty() && !is_hash(commit)) throw Error(fmt::format("the server gave '{:.80}' as a commit", commit));
    for (const char* header : {"x-linked-etag", "etag"}) {
      std::string tag = head.header(header);
      std::erase_if(tag, [](char c) { return c == '"' || c == 'W' || c == '/'; });  // W/"..." marks a weak tag
      if (hash.empty() && is_hash(tag)) hash = tag;
    }
    const std::string length = head.header(head.status == 200 ? "content-length" : "x-linked-size");
    if (size == 0) std::from_chars(length.data(), std::to_address(length.end()), size);
  }

  /// Whether a copy is there and not cut off.
  bool fit(const fs::path& copy) const { return fs::exists(copy) && (size == 0 || fs::file_size(copy) == size); }
};

std::string url_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-' || c == '_';
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

class Puller {
 public:
  Puller(std::string name, const PullSettings& settings)
      : name_(std::move(name)), settings_(settings), repository_(name_, settings.cache) {}

  fs::path run() {
    const Architecture& architecture = fetch_config();
    fetch("generation_config.json");
    fetch_tokenizer(architecture);
    fetch_weights();
    open_model(snapshot().string());
    make_folder(repository_.main_ref().parent_path());
    write_file(repository_.main_ref(), revision_);
    return snapshot();
  }

 private:
  fs::path snapshot() const { return repository_.snapshot(revision_); }

  /// Nothing is written to the cache until this has shown that there is such a model and that heed can run it.
  const Architecture& fetch_config() {
    const std::string file = "config.json";
    const auto facts = look_up(file);
    if (!facts) throw Error(fmt::format("{}: the hub has no such model, or it has no {}; check the name", name_, file));
    if (!facts->commit.empty()) revision_ = facts->commit;
    std::string text;
    download(file, *facts, [&](std::string_view bytes) { text += bytes; });
    const Architecture* architecture =
        with_context(name_ + "/" + file, [&] { return &architecture_of(JsonObject::parse(text)); });

    make_folder(snapshot());
    make_folder(repository_.blobs());
    lock_.emplace(repository_.folder());
    for (const fs::path& folder : {snapshot(), repository_.blobs()}) remove_partial_files(folder);
    keep(file, *facts, [&](AtomicFile& out) { out.write(text); });
    return *architecture;
  }

  void fetch_tokenizer(const Architecture& architecture) {
    fetch("tokenizer_config.json");
    for (const std::vector<std::string>& choices : architecture.tokenizer_files) {
      const bool found = std::any_of(choices.begin(), choices.end() - 1, [&](const auto& file) { return fetch(file); });
      if (!found && !choices.back().empty()) require(choices.back());
    }
  }

  void fetch_weights() {
    // Another program may have fetched the weights in a form that is not heed's first choice.
    fs::path checkpoint = revision_ == no_commit ? fs::path() : find_checkpoint(snapshot());
    if (!checkpoint.empty()) fetch(checkpoint.filename());
    for (const std::string_view file : checkpoint_names) {
      if (checkpoint.empty() && fetch(std::string(file))) checkpoint = snapshot() / file;
    }
    if (checkpoint.empty()) throw Error(fmt::format("{}: it has no weights as safetensors or for PyTorch", name_));
    for (const std::string& shard : shard_names(checkpoint)) {
      if (shard != checkpoint.filename()) require(shard);
    }
  }

  void require(const std::string& file) {
    if (!fetch(file)) throw Error(fmt::format("{}: the hub has no {} for this model, and heed needs it", name_, file));
  }

  /// Puts a file into the snapshot. Returns false if the model has none of that name.
  bool fetch(const std::string& file) {
    const auto facts = look_up(file);
    if (!facts) return false;
    keep(file, *facts,
         [&](AtomicFile& out) { download(file, *facts, [&](std::string_view bytes) { out.write(bytes); }); });
    return true;
  }

  /// Calls `fill` only if the cache has no whole copy.
  void keep(const std::string& file, const Facts& facts, const std::function<void(AtomicFile&)>& fill) const {
    const fs::path entry = snapshot() / file;
    if (revision_ != no_commit && facts.fit(entry)) return;
    const fs::path home = facts.hash.empty() ? entry : repository_.blobs() / facts.hash;
    if (facts.hash.empty() || !facts.fit(home)) {
      AtomicFile out(home);
      fill(out);
      out.commit();
    }
    if (facts.hash.empty()) return;
    fs::remove(entry);
    std::error_code no_links;
    fs::create_symlink("../../blobs/" + facts.hash, entry, no_links);
    if (no_links) fs::rename(home, entry);
    sync_folder(snapshot());
  }

  /// All files come from the commit that config.json came from, even if the branch moves meanwhile.
  HttpRequest request_for(const std::string& file) const {
    return {.url = fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_,
                               revision_ == no_commit ? "main" : revision_, url_escaped(file)),
            .token = settings_.token};
  }

  /// Returns nothing if there is no such file. Some mirrors give commits and hashes in answer to HEAD alone.
  std::optional<Facts> look_up(const std::string& file) const {
    Facts facts;
    HttpRequest request = request_for(file);
    request.on_wait = [&] { settings_.progress(file, 0, 0); };
    request.on_head = [&](const HttpHead& head) {
      if (head.status < 400) facts.note(head);
      return facts.size == 0;
    };
    const long status = http_request(request);
    if (status == 404) return std::nullopt;
    if (facts.size == 0) check_status(file, status);
    return facts;
  }

  void download(const std::string& file, const Facts& facts, const std::function<void(std::string_view)>& sink) const {
    const bool weights = file.ends_with(".safetensors") || file.ends_with(".bin");
    const std::uint64_t limit = weights ? weights_limit : small_file_limit;
    std::uint64_t done = 0;
    HttpRequest request = request_for(file);
    request.on_wait = [&] { settings_.progress(file, done, facts.size); };
    request.on_body = [&](std::string_view bytes) {
      done += bytes.size();
      if (std::max(done, facts.size) > limit) {
        throw Error(fmt::format("{}/{}: the file is larger than the limit of {} bytes", name_, file, limit));
      }
      sink(bytes);
    };
    check_status(file, http_request(request));
    if (facts.size != 0 && done != facts.size) {
      throw Error(fmt::format("{}/{}: {} bytes came instead of {}; try again", name_, file, done, facts.size));
    }
    settings_.progress(file, done, done);
  }

  void check_status(const std::string& file, long status) const {
    if (status == 200) return;
    const bool refused = status == 401 || status == 403;
    throw Error(fmt::format(
        "{}/{}: the server answered HTTP {}; {}", name_, file, status,
        refused ? "check the name, and for a private or gated model set HF_TOKEN to a token that may read it"
                : "try again later"));
  }

  std::string name_;
  const PullSettings& settings_;
  CachedRepository repository_;
  std::optional<FolderLock> lock_;
  std::string revision_ = no_commit;
};

}  // namespace

fs::path pull_model(const std::string& name, const PullSettings& settings) {
  if (!is_hub_name(name)) {
    throw UsageError(fmt::format("'{}' is not the name of a model on the hub, such as google-t5/t5-small", name));
  }
  if (std::any_of(settings.token.begin(), settings.token.end(), [](char c) { return c <= ' ' || c > '~'; })) {
    throw Error("HF_TOKEN holds a space, a line break or another character that no token has");
  }
  return Puller(name, settings).run();
}

}  // namespace heed
