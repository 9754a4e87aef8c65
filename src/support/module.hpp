// Modules, such as heed-hub.so, link the libraries that would slow every start of heed, and are loaded on demand.
#pragma once

#include <filesystem>
#include <string>

namespace heed {

/// Where modules are installed, relative to the folder of the tool.
std::filesystem::path module_folder();

/// The same for the tool, which may have been moved with its modules. For a program that lies elsewhere, it is the
/// folder beside a shared libheed, or else the one that heed was built to be installed in.
std::filesystem::path installed_module_folder();

/// The address of `symbol` in heed-NAME.so, which lies beside the program or in `folder`, and stays loaded. If there
/// is no such file, throws Error with the message `missing`.
void* module_symbol(const std::string& name, const char* symbol, const std::string& missing,
                    const std::filesystem::path& folder = module_folder());

}  // namespace heed
