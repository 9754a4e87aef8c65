#include "support/interrupts.hpp"

#include <atomic>

namespace heed {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> last_signal = 0;

}  // namespace

Interrupts::Interrupts() {
  last_signal = 0;
  struct sigaction note {};
  note.sa_handler = [](int number) { last_signal = number; };
  note.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &earlier_[i]);
    const bool under_nohup = signals[i] == SIGHUP && earlier_[i].sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signals[i], &note, nullptr);
  }
}

Interrupts::~Interrupts() {
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &earlier_[i], nullptr);
}

int Interrupts::received() const { return last_signal; }

}  // namespace heed
