// A stand-in for the Hugging Face hub, on the loopback interface.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace heed::test {

struct Request {
  std::string path;
  std::string head;  ///< the request line and all headers
};

struct Response {
  enum class Delivery { whole, cut_off, stalled, none };

  int status = 200;
  std::string headers{};  ///< each ends in CRLF
  std::string body{};
  /// `cut_off` hangs up after half of the body; `stalled` waits there until the client hangs up.
  Delivery delivery = Delivery::whole;
};

/// Answers one request at a time, on a port and a thread of its own.
class Server {
 public:
  explicit Server(std::function<Response(const Request&)> answer);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  const std::string& url() const { return url_; }
  /// The requests since the last call.
  std::vector<Request> take_requests();

 private:
  void serve(int connection);

  std::function<Response(const Request&)> answer_;
  int listener_;
  std::string url_;
  std::mutex mutex_;
  std::vector<Request> requests_;
  std::thread thread_;
};

}  // namespace heed::test
