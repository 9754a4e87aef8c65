#include "store/hub/partial_download.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <optional>
#include <vector>

#include "support/shared_library.hpp"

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

std::string sha256_of(const std::filesystem::path& file) {
  std::optional<SharedLibrary> crypto;
  try {
    crypto = SharedLibrary({"libcrypto.so.3", "libcrypto.so.4", "libcrypto.so.1.1", "libcrypto.3.dylib"}, "SHA-256");
  } catch (const Error&) {
    return {};
  }
  // These take opaque pointers alone, so the build needs no headers of OpenSSL.
  const std::unique_ptr<void, void (*)(void*)> context(crypto->find<void*()>("EVP_MD_CTX_new")(),
                                                       crypto->find<void(void*)>("EVP_MD_CTX_free"));
  const auto update = crypto->find<int(void*, const void*, std::size_t)>("EVP_DigestUpdate");
  const void* method = crypto->find<const void*()>("EVP_sha256")();
  if (!context || crypto->find<int(void*, const void*)>("EVP_DigestInit")(context.get(), method) != 1) return {};
  std::ifstream stream(file, std::ios::binary);
  for (std::vector<char> block(1 << 20); stream;)
    update(context.get(), block.data(), stream.read(block.data(), std::ssize(block)).gcount());
  if (!stream.eof()) throw Error(file.string() + ": cannot read");
  std::array<unsigned char, 32> digest{};
  crypto->find<int(void*, unsigned char*, unsigned*)>("EVP_DigestFinal")(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace heed
