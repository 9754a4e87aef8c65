// libcurl, loaded when it is needed. With the thirty libraries that it brings, it would slow every start of a program.
#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include <string>

#include <heed/error.hpp>

namespace heed {

class Libcurl {
  static void* load() {
    for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib"}) {
      if (void* library = dlopen(name, RTLD_NOW)) return library;
    }
    throw Error("downloading needs libcurl.so.4, which cannot be loaded; install libcurl");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw Error(std::string("libcurl has no ") + name + "; install version 7.62 or later");
    return reinterpret_cast<Function*>(address);
  }

  void* library_ = load();

 public:
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define HEED_CURL(name) decltype(curl_##name)* name = find<decltype(curl_##name)>("curl_" #name)
  HEED_CURL(easy_cleanup);
  HEED_CURL(easy_getinfo);
  HEED_CURL(easy_init);
  HEED_CURL(easy_perform);
  HEED_CURL(easy_setopt);
  HEED_CURL(easy_strerror);
  HEED_CURL(free);
  HEED_CURL(url);
  HEED_CURL(url_cleanup);
  HEED_CURL(url_get);
  HEED_CURL(url_set);
#undef HEED_CURL
};

inline const Libcurl& libcurl() {
  static const Libcurl loaded;
  return loaded;
}

}  // namespace heed
