#include "train/ranks/team.hpp"

#include <fmt/core.h>

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <cstdio>
#include <new>
#include <utility>

#include <heed/error.hpp>

#include "support/printable.hpp"
#include "support/system.hpp"
#include "train/fingerprint.hpp"

namespace heed {
namespace {

/// Equal for ranks on one machine that may run on the same processors.
std::uint64_t processor_set() {
  Fingerprint place;
  place.add(host_name());
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) {
    place.add(std::string_view(reinterpret_cast<const char*>(&mask), sizeof mask));
  }
#endif
  return place.value();
}

}  // namespace

Team::Team(std::unique_ptr<RankLink> link, int threads, std::uint64_t call)
    : link_(std::move(link)), calls_(gather(call)) {
  const int share = share_of_processors();
  processes_ = gather(TrainingProcess{threads > 0 ? threads : share, memory_room()});
}

Team::~Team() {
  if (rank() == 0) give(Order::leave);
}

int Team::share_of_processors() {
  const std::vector<std::uint64_t> sets = gather(processor_set());
  return std::max(1, available_threads() / static_cast<int>(std::ranges::count(sets, sets[rank()])));
}

void Team::check_same_call() const {
  const auto other = std::ranges::find_if(calls_, [&](std::uint64_t call) { return call != calls_[0]; });
  if (other == calls_.end()) return;
  throw UsageError(fmt::format(
      "rank {} has other flags or another version of heed than rank 0. The ranks of an MPI job train one model, and "
      "may differ in --threads alone; start separate runs without MPI",
      other - calls_.begin()));
}

int Team::workers_before(int end) const {
  int count = 0;
  for (const TrainingProcess& process : processes().first(end)) count += process.threads;
  return count;
}

void Team::give(Order order) {
  if (link_) link_->meet();
  broadcast(std::span(&order, 1));
}

Team::Order Team::await() {
  Order order = Order::leave;
  link_->meet();
  broadcast(std::span(&order, 1));
  return order;
}

void Team::abandon(const std::exception& fault) {
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&fault) != nullptr;
  fmt::print(stderr, "heed: rank {}: {}\n", rank(), is_memory ? "out of memory" : printable(fault.what()));
  link_->abort();
}

}  // namespace heed
