// The files of one model on a hub, with retries.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "store/hub/http.hpp"
#include "store/hub/pull.hpp"

namespace heed {

/// What the responses say about a file. The hub's own response comes first, and counts over that of its storage.
struct RemoteFile {
  std::string name;
  std::string commit = {};
  std::string hash = {};   ///< empty if the server gave none
  std::uint64_t size = 0;  ///< 0 if unknown
  bool has_sha256 = false;

  void note(const HttpHead& head);
};

/// The server answered 401 or 403, as the hub also does for a model that is not there.
class Forbidden : public Error {
 public:
  using Error::Error;
};

/// A busy server or a dropped connection is tried again after a pause, and at last throws Unreachable.
struct RemoteRepository {
  std::string name;
  std::string revision;
  const PullSettings* settings;

  /// Returns nothing if there is no such file. Some mirrors give commits and hashes in answer to HEAD alone.
  std::optional<RemoteFile> look_up(const std::string& file) const;

  /// Hands over the bytes after the first `done`. Calls `restart` if the server can only send them all.
  void download(const RemoteFile& file, std::uint64_t done, const std::function<void(std::string_view)>& append,
                const std::function<void()>& restart) const;
};

}  // namespace heed
