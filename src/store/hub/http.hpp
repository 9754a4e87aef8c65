// HTTP requests, for `heed pull`. The build picks http_curl.cpp, or http_absent.cpp if there is no libcurl.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <heed/error.hpp>

namespace heed {

struct HttpHead {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< by lower-case name

  /// The value, or nothing.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct HttpRequest {
  std::string url;
  /// Sent as a bearer token, and only to the scheme, host and port of `url`.
  std::string token;
  /// Sees the head of each response, redirects too. Returning false ends the request there.
  std::function<bool(const HttpHead&)> on_head = [](const HttpHead&) { return true; };
  /// Receives the body of a response with status 200. With it the request is a GET, and without it a HEAD.
  std::function<void(std::string_view)> on_body{};
  /// Called at least once a second, even while nothing arrives.
  std::function<void()> on_wait = [] {};
};

/// The server could not be reached at all.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// Follows redirects and returns the last status. Throws Error if the transfer fails or stops short, and passes on
/// whatever a callback throws.
long http_request(const HttpRequest& request);

}  // namespace heed
