// A library that is loaded when it is needed, so that it does not slow every start of a program.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include <heed/error.hpp>

namespace heed {

class SharedLibrary {
 public:
  /// Loads the first of `names` that the system has, for good. `purpose` begins the message if it has none.
  SharedLibrary(std::initializer_list<const char*> names, const std::string& purpose) {
    for (const char* name : names) {
      handle_ = dlopen(name, RTLD_NOW);
      if (handle_ != nullptr) return;
    }
    throw Error(purpose + " needs " + *names.begin() + ", which cannot be loaded; install it");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw Error(std::string("the installed library has no ") + name + "; install a later one");
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace heed

/// In a class derived from SharedLibrary, declares a member that stands for the C function of that name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define HEED_IMPORT(name) decltype(::name)* name = find<decltype(::name)>(HEED_QUOTED(name))
#define HEED_QUOTED(text) #text
