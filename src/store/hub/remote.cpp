#include "store/hub/remote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <thread>

#include "support/module.hpp"

namespace heed {
namespace {

constexpr std::uint64_t small_file_limit = std::uint64_t{64} << 20;
constexpr std::uint64_t weights_limit = std::uint64_t{256} << 30;

std::optional<std::uint64_t> header_number(const HttpHead& head, const std::string& name) {
  const std::string text = head.header(name);
  std::uint64_t number = 0;
  const auto [end, fault] = std::from_chars(text.data(), std::to_address(text.end()), number);
  return fault == std::errc() ? std::optional(number) : std::nullopt;
}

std::string url_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-' || c == '_';
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

HttpRequest request_for(const RemoteRepository& remote, const std::string& file) {
  return {.url = fmt::format("{}/{}/resolve/{}/{}", remote.settings->endpoint, remote.name,
                             url_escaped(remote.revision), url_escaped(file)),
          .token = remote.settings->token.secret};
}

/// The hub also answers 401 for a model that is not there.
std::string advice_on_access(const HttpHead& head, const HubToken& token) {
  if (token.secret.empty())
    return "check the name, and for a private or gated model set HF_TOKEN or run `hf auth login`";
  if (head.status == 401) return fmt::format("check the name, and that the token in {} is still valid", token.source);
  return fmt::format(
      "the token in {} may not read this model: ask for access on the model's page if it is gated, and check the "
      "token's permissions",
      token.source);
}

void check_status(const std::string& what, const HttpHead& head, const HubToken& token) {
  if (head.status == 200 || head.status == 206) return;
  const std::string answer = fmt::format("{}: the server answered HTTP {}", what, head.status);
  if (head.status == 401 || head.status == 403) throw Forbidden(answer + "; " + advice_on_access(head, token));
  if (head.status == 408 || head.status == 429 || head.status >= 500)
    throw TransientFailure(answer, header_number(head, "retry-after"));
  throw Error(answer);
}

/// `done` counts the bytes that have come. A failure that got further than all before it starts the count anew.
void with_retries(const PullSettings& settings, const std::string& file, const std::uint64_t& done,
                  const std::function<void()>& attempt) {
  using namespace std::chrono_literals;
  constexpr int most_retries = 4;
  constexpr std::uint64_t longest_pause = 120;
  std::uint64_t furthest = done;
  for (int retries = 0;; ++retries) {
    try {
      return attempt();
    } catch (const TransientFailure& failure) {
      if (done > furthest) retries = 0;
      furthest = std::max(furthest, done);
      if (retries == most_retries || failure.seconds_to_wait > longest_pause)
        throw Unreachable(fmt::format("{}; try again later", failure.what()));
      const auto pause =
          failure.seconds_to_wait ? 1000ms * static_cast<int>(*failure.seconds_to_wait) : 500ms * (1 << retries);
      settings.warn(fmt::format("{}; trying again in {:g} s", failure.what(), pause / 1.0s));
      for (auto left = pause; left > 0ms; left -= 100ms) {
        settings.progress(file, 0, 0);
        std::this_thread::sleep_for(100ms);
      }
    }
  }
}

}  // namespace

const HubModule& hub_module() {
  try {
    static const void* const table =
        module_symbol("hub", "heed_hub_1",
                      "this heed was built without libcurl or libcrypto and cannot download; build it with "
                      "-Dcurl=enabled, or fetch the model with `hf download`, whose cache heed reads");
    return *static_cast<const HubModule*>(table);
  } catch (const Error& error) {
    throw Unreachable(error.what());
  }
}

void RemoteFile::note(const HttpHead& head) {
  if (commit.empty()) commit = head.header("x-repo-commit");
  if (!commit.empty() && !is_hash(commit)) throw Error(fmt::format("the server gave '{:.80}' as a commit", commit));
  for (const std::string header : {"x-linked-etag", "etag"}) {
    std::string tag = head.header(header);
    std::erase_if(tag, [](char c) { return c == '"' || c == 'W' || c == '/'; });  // W/"..." marks a weak tag
    if (!hash.empty() || !is_hash(tag)) continue;
    hash = tag;
    // The tag of a plain file server or of a storage may be any hash.
    has_sha256 = tag.size() == 64 && (header != "etag" || head.headers.contains("x-repo-commit"));
  }
  if (size == 0) size = header_number(head, head.status == 200 ? "content-length" : "x-linked-size").value_or(0);
}

std::optional<RemoteFile> RemoteRepository::look_up(const std::string& file) const {
  std::optional<RemoteFile> found;
  HttpRequest request = request_for(*this, file);
  request.on_wait = [&] { settings->progress(file, 0, 0); };
  request.on_head = [&](const HttpHead& head) {
    if (head.status < 400) found->note(head);
    return found->size == 0;
  };
  with_retries(*settings, file, 0, [&] {
    found = RemoteFile{file};
    const HttpHead last = hub_module().request(request);
    if (last.status == 404) return found.reset();
    if (found->size == 0) check_status(name + "/" + file, last, settings->token);
  });
  return found;
}

void RemoteRepository::download(const RemoteFile& file, std::uint64_t done,
                                const std::function<void(std::string_view)>& append,
                                const std::function<void()>& restart) const {
  const std::string what = name + "/" + file.name;
  const bool weights = file.name.ends_with(".safetensors") || file.name.ends_with(".bin");
  const std::uint64_t limit = weights ? weights_limit : small_file_limit;
  const auto start_anew = [&] {
    restart();
    done = 0;
  };
  HttpRequest request = request_for(*this, file.name);
  request.on_wait = [&] { settings->progress(file.name, done, file.size); };
  request.on_head = [&](const HttpHead& head) {
    if (head.status == 200) start_anew();
    if (head.status != 416 &&
        (head.status != 206 || head.header("content-range").starts_with(fmt::format("bytes {}-", done))))
      return true;
    start_anew();
    throw TransientFailure(what + ": the server did not send the rest of the file");
  };
  request.on_body = [&](std::string_view bytes) {
    done += bytes.size();
    if (std::max(done, file.size) > limit)
      throw Error(fmt::format("{}: the file is larger than the limit of {} bytes", what, limit));
    append(bytes);
  };
  with_retries(*settings, file.name, done, [&] {
    if (done > file.size) start_anew();
    if (done == file.size && done > 0) return;
    request.first_byte = done;
    check_status(what, hub_module().request(request), settings->token);
    if (file.size != 0 && done != file.size)
      throw TransientFailure(fmt::format("{}: {} bytes came instead of {}", what, done, file.size));
  });
  settings->progress(file.name, done, done);
}

}  // namespace heed
