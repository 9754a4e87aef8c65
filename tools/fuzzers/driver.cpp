// What libFuzzer calls. tools/fuzz starts it with --target=NAME in a temporary copy of the fixtures.
#include <fmt/core.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <span>

#include <heed/error.hpp>

#include "targets.hpp"

namespace heed::fuzz {
namespace {

using Target = void (*)(std::string_view);
Target chosen = nullptr;

/// In CPU time, since libFuzzer's own timeout also runs while a busy machine keeps the process waiting.
constexpr itimerval time_for_an_input{{}, {10, 0}};

}  // namespace

void require(bool kept, const char* promise) {
  if (kept) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

void put(const std::filesystem::path& file, std::string_view bytes) {
  require(static_cast<bool>(std::ofstream(file, std::ios::binary) << bytes << std::flush), "the folder is writable");
}

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::map<std::string_view, Target> targets{{"--target=corpus", corpus},
                                                   {"--target=safetensors", safetensors},
                                                   {"--target=torch", torch},
                                                   {"--target=config", config},
                                                   {"--target=tokenizer", tokenizer},
                                                   {"--target=cache", cache},
                                                   {"--target=document", document},
                                                   {"--target=json", corpus},
                                                   {"--target=tmx", corpus},
                                                   {"--target=xliff", corpus},
                                                   {"--target=po", corpus},
                                                   {"--target=xlsx", xlsx},
                                                   {"--target=chat", chat},
                                                   {"--target=pipeline", pipeline},
                                                   {"--target=records", records},
                                                   {"--target=labelled", labelled},
                                                   {"--target=gguf", gguf}};
  for (const char* argument : std::span(*argv, *argc)) {
    if (targets.contains(argument)) chosen = targets.at(argument);
  }
  require(chosen != nullptr, "--target names a target");
  std::signal(SIGPROF, [](int) { std::abort(); });
  // `ulimit -t` ends the run; libFuzzer takes SIGUSR1 as a request to stop after the present input.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  setitimer(ITIMER_PROF, &time_for_an_input, nullptr);
  try {
    chosen({reinterpret_cast<const char*>(bytes), size});
  } catch (const Error& refusal) {
    require(*refusal.what() != '\0', "a refusal gives its cause");
  }
  return 0;
}

// AddressSanitizer does not see a read past the end of a mapped file, so the linker turns MappedFile's mappings into
// copies on the heap.
extern "C" void* __wrap_mmap64(void*, std::size_t size, int, int, int descriptor, off_t offset) {
  void* copy = std::malloc(size);
  require(pread(descriptor, copy, size, offset) == static_cast<ssize_t>(size), "a file can be read whole");
  return copy;
}

extern "C" int __wrap_munmap(void* copy, std::size_t) {
  std::free(copy);
  return 0;
}

extern "C" int __wrap_madvise(void*, std::size_t, int) { return 0; }

}  // namespace heed::fuzz
