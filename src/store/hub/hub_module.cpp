// The module heed-hub.so, which links libcurl and libcrypto.
#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <memory>
#include <vector>

#include "store/hub/http.hpp"

namespace heed {
namespace {

constexpr int redirect_limit = 10;
constexpr long patience_seconds = 60;
/// The server took the connection and then let go of it.
constexpr std::array drops{CURLE_GOT_NOTHING, CURLE_SEND_ERROR, CURLE_RECV_ERROR, CURLE_HTTP2, CURLE_HTTP2_STREAM};

/// `scheme://host:port`. It is all of an address that messages show, as the rest may hold a password or a signature.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const bool valid = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    const bool found = valid && curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT) == CURLUE_OK;
    std::string copy = found ? text : "";
    curl_free(text);
    return copy;
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    throw Error("HF_ENDPOINT, or an address that the server redirects to, does not start with http:// or https://");
  }
  return fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT));
}

/// One request and its response. Redirects are left to the caller, who decides where the token may go.
class Transfer {
 public:
  Transfer(const HttpRequest& request, const std::string& url, bool with_token) : request_(request) {
    if (!curl_) throw Error("libcurl cannot start");
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_NOBODY, request.on_body ? 0L : 1L);
    set(CURLOPT_USERAGENT, "heed");
    set(CURLOPT_CONNECTTIMEOUT, patience_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, patience_seconds);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
    set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
    set(CURLOPT_XFERINFOFUNCTION, &tick);
    for (const CURLoption data : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA}) set(data, this);
    if (request.first_byte > 0) set(CURLOPT_RANGE, fmt::format("{}-", request.first_byte).c_str());
    if (with_token) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      if (const char* bundle = std::getenv(variable); bundle != nullptr && *bundle != 0) set(CURLOPT_CAINFO, bundle);
    }
  }

  /// Returns the address that the response redirects to, or nothing.
  std::string run(const std::string& origin) {
    std::array<char, CURL_ERROR_SIZE> detail{};
    set(CURLOPT_ERRORBUFFER, detail.data());
    const CURLcode code = curl_easy_perform(curl_.get());
    set(CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
    if (failure_) std::rethrow_exception(failure_);
    if (declined_) return {};
    const char* cause = detail[0] != 0 ? detail.data() : curl_easy_strerror(code);
    if (code != CURLE_OK && head_.status == 0) {
      const std::string message = fmt::format("cannot reach {}: {}", origin, cause);
      if (std::count(drops.begin(), drops.end(), code) > 0) throw TransientFailure(message);
      throw Unreachable(message);
    }
    if (code != CURLE_OK) throw TransientFailure(fmt::format("the download from {} broke off: {}", origin, cause));
    char* next = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &next);
    return next == nullptr ? "" : next;
  }

  const HttpHead& head() const { return head_; }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  void take_header(std::string_view line) {
    line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    if (line.empty()) {
      curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &head_.status);
      declined_ = head_.status >= 200 && !request_.on_head(head_);
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
      head_.headers[name] = line.substr(std::min(line.size(), line.find_first_not_of(" \t", colon + 1)));
    }
  }

  void take_body(std::string_view bytes) {
    if (head_.status == 200 || head_.status == 206) request_.on_body(bytes);
  }

  /// Keeps exceptions from passing through libcurl. Returns whether to go on.
  template <class Work>
  bool guarded(const Work& work) {
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_ && !declined_;
  }

  template <void (Transfer::*take)(std::string_view)>
  static std::size_t receive(char* bytes, std::size_t, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.guarded([&] { (transfer.*take)({bytes, count}); }) ? count : 0;
  }

  static int tick(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.guarded(transfer.request_.on_wait) ? 0 : 1;
  }

  const HttpRequest& request_;
  HttpHead head_;
  bool declined_ = false;
  std::exception_ptr failure_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

HttpHead http_request(const HttpRequest& request) {
  const std::string home = origin_of(request.url);
  std::string url = request.url;
  for (int hop = 0; hop <= redirect_limit; ++hop) {
    const std::string origin = origin_of(url);
    if (home.starts_with("https") && !origin.starts_with("https")) {
      throw Error(fmt::format("{} redirects to {}, which is not encrypted", home, origin));
    }
    Transfer transfer(request, url, origin == home && !request.token.empty());
    url = transfer.run(origin);
    if (url.empty()) return transfer.head();
  }
  throw Error(fmt::format("{} redirects more than {} times", home, redirect_limit));
}

std::string sha256_of(const std::string& file) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestInit(context.get(), EVP_sha256()) != 1) throw Error("libcrypto cannot compute SHA-256");
  std::ifstream stream(file, std::ios::binary);
  for (std::vector<char> block(1 << 20); stream;)
    EVP_DigestUpdate(context.get(), block.data(), stream.read(block.data(), std::ssize(block)).gcount());
  if (!stream.eof()) throw Error(file + ": cannot read");
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal(context.get(), digest.data(), nullptr);
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace

extern "C" const HubModule heed_hub_1{http_request, sha256_of};

}  // namespace heed
