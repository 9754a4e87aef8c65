#include "device/cpu/kernel_state.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace heed {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t flush_denormals = 0x8040;
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t flush_denormals = 1 << 24;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t flush_denormals = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t) {}
#endif

}  // namespace

KernelState KernelState::current() { return {detail::active_device, heed::float_mode()}; }
KernelState KernelState::of(const detail::Device& device) { return {&device, heed::float_mode() | flush_denormals}; }

KernelStateScope::KernelStateScope(const KernelState& state) : device_(state.device), outer_mode_(float_mode()) {
  set_float_mode(state.float_mode);
}

KernelStateScope::~KernelStateScope() { set_float_mode(outer_mode_); }

}  // namespace heed
