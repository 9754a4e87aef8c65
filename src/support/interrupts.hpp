// Ctrl-C as a request to stop.
#pragma once

#include <array>
#include <csignal>

namespace heed {

/// While one lives, SIGINT, SIGTERM, SIGHUP and SIGUSR1 are noted instead of ending the process.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  /// The signal that came, or 0.
  int received() const;

 private:
  static constexpr std::array<int, 4> signals = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
  std::array<struct sigaction, signals.size()> earlier_{};
};

}  // namespace heed
