// HTTP requests and hashes for `heed pull`, which heed-hub.so makes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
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
  /// Above 0, just the bytes from there on are asked for.
  std::uint64_t first_byte = 0;
  /// Sees the head of each response, redirects too. Returning false ends the request there.
  std::function<bool(const HttpHead&)> on_head = [](const HttpHead&) { return true; };
  /// Receives the body of a response with status 200 or 206. With it the request is a GET, and without it a HEAD.
  std::function<void(std::string_view)> on_body{};
  /// Called at least once a second, even while nothing arrives.
  std::function<void()> on_wait = [] {};
};

/// The server could not be reached at all.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// Another attempt may well succeed.
struct TransientFailure : Error {
  explicit TransientFailure(const std::string& message, std::optional<std::uint64_t> seconds = {})
      : Error(message), seconds_to_wait(seconds) {}
  std::optional<std::uint64_t> seconds_to_wait;  ///< if the server said
};

struct HubModule {
  /// Follows redirects and returns the last head. Throws Error if the transfer fails or stops short, and passes on
  /// whatever a callback throws.
  HttpHead (*request)(const HttpRequest& request);
  /// The hash of a file, in hexadecimal.
  std::string (*sha256_of)(const std::string& file);
};

/// Loads the module. Throws Unreachable if heed was built without it.
const HubModule& hub_module();

}  // namespace heed
