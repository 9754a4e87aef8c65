#include "store/hub/partial_download.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include <heed/error.hpp>

namespace heed {

PartialDownload::PartialDownload(const std::filesystem::path& file, bool is_kept)
    : file_(file),
      partial_(file.string().append(is_kept ? kept_extension : partial_extension)),
      is_kept_(is_kept),
      descriptor_(open(partial_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_kept ? 0 : O_TRUNC), 0666)) {
  check(descriptor_.number() >= 0);
}

PartialDownload::~PartialDownload() {
  if (!is_kept_) unlink(partial_.c_str());
}

void PartialDownload::check(bool succeeded) const {
  if (!succeeded)
    throw Error(fmt::format("{}: cannot write: {}", file_.string(), std::generic_category().message(errno)));
}

void PartialDownload::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_.number(), bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void PartialDownload::clear() { check(ftruncate(descriptor_.number(), 0) == 0); }

void PartialDownload::commit() {
  check(fsync(descriptor_.number()) == 0 && rename(partial_.c_str(), file_.c_str()) == 0);
  sync_folder(file_.parent_path());
}

}  // namespace heed
