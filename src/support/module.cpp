#include "support/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <heed/error.hpp>

namespace heed {
namespace {

std::filesystem::path program_folder() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
}

}  // namespace

std::filesystem::path module_folder() {
  return std::filesystem::path(HEED_MODULE_DIR).lexically_relative(HEED_TOOL_DIR);
}

std::filesystem::path installed_module_folder() {
  std::error_code unknown;
  if (exists(program_folder() / module_folder(), unknown)) return module_folder();
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&program_folder), &library);
  const std::filesystem::path beside =
      canonical(std::filesystem::path(library.dli_fname), unknown).parent_path() / "heed";
  return beside.is_absolute() && is_directory(beside, unknown) ? beside : HEED_MODULE_DIR;
}

void* module_symbol(const std::string& name, const char* symbol, const std::string& missing,
                    const std::filesystem::path& folder) {
  const std::string file = "heed-" + name + ".so";
  std::error_code unknown;
  const std::filesystem::path beside = program_folder();
  const std::filesystem::path installed = (beside / folder).lexically_normal();
  for (const std::filesystem::path& path : {beside / file, installed / file}) {
    if (!path.is_absolute() || !exists(path, unknown)) continue;
    // The symbols are global because the plugins of MPI look them up there.
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* address = library == nullptr ? nullptr : dlsym(library, symbol);
    if (address == nullptr) throw Error(fmt::format("cannot load {}: {}", file, dlerror()));
    return address;
  }
  throw Error(fmt::format("{} ({} is neither in {} nor in {})", missing, file, beside.string(), installed.string()));
}

}  // namespace heed
