#include "hub_server.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>
#include <utility>

namespace heed::test {

Server::Server(std::function<Response(const Request&)> answer)
    : answer_(std::move(answer)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_, generic, size) != 0 || listen(listener_, 8) != 0 || getsockname(listener_, generic, &size) != 0) {
    throw std::runtime_error("cannot listen on the loopback interface");
  }
  url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] {
    const auto next = [&] { return accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC); };
    for (int connection = next(); connection >= 0; connection = next()) {
      serve(connection);
      close(connection);
    }
  });
}

Server::~Server() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

std::vector<Request> Server::take_requests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void Server::serve(int connection) {
  Request request;
  char byte = 0;
  while (!request.head.ends_with("\r\n\r\n")) {
    if (read(connection, &byte, 1) != 1) return;
    request.head += byte;
  }
  const std::size_t start = request.head.find(' ') + 1;
  request.path = request.head.substr(start, request.head.find(' ', start) - start);
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
  }

  using Delivery = Response::Delivery;
  const auto [status, headers, body, delivery] = answer_(request);
  if (delivery == Delivery::none) return;
  const bool head_only = request.head.starts_with("HEAD");
  const std::size_t sent = head_only ? 0 : delivery == Delivery::whole ? body.size() : body.size() / 2;
  const std::string bytes = "HTTP/1.1 " + std::to_string(status) + " Status\r\nConnection: close\r\n" + headers +
                            "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body.substr(0, sent);
  send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (delivery == Delivery::stalled) recv(connection, &byte, 1, 0);
}

}  // namespace heed::test
