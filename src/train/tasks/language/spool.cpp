#include "train/tasks/language/spool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include <heed/error.hpp>

#include "support/system.hpp"

namespace heed {

void Spool::append(std::string_view bytes) {
  constexpr std::size_t most_pending = 16 << 20;
  pending_ += bytes;
  if (pending_.size() < most_pending) return;
  const std::filesystem::path folder = folder_ ? std::filesystem::path(*folder_) : user_cache();
  if (!file_) {
    make_folder(folder);
    std::string name = folder / "text-XXXXXX";
    if (file_.emplace(mkstemp(name.data())).number() >= 0) unlink(name.c_str());
  }
  for (std::string_view rest = pending_; !rest.empty();) {
    const ssize_t count = file_->number() < 0 ? -1 : write(file_->number(), rest.data(), rest.size());
    if (count < 0)
      throw Error(fmt::format("{}: cannot keep the text here: {}; name another folder with --cache", folder.string(),
                              std::strerror(errno)));
    rest.remove_prefix(count);
  }
  written_ += pending_.size();
  pending_.clear();
}

void Spool::truncate(std::size_t size) {
  written_ = std::min(written_, size);
  pending_.resize(size - written_);
}

void Spool::read(std::size_t offset, std::span<std::byte> to) const {
  while (offset < written_ && !to.empty()) {
    const ssize_t count =
        pread(file_->number(), to.data(), std::min(to.size(), written_ - offset), static_cast<off_t>(offset));
    if (count <= 0) throw Error(fmt::format("cannot read the text back from the cache: {}", std::strerror(errno)));
    offset += count;
    to = to.subspan(count);
  }
  if (!to.empty())
    std::ranges::copy(std::as_bytes(std::span(pending_)).subspan(offset - written_, to.size()), to.begin());
}

std::string Spool::text(std::size_t first, std::size_t last) const {
  std::string bytes(std::min(last, size()) - first, '\0');
  read(first, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace heed
