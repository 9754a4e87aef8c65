// The processes that train one model: one alone, or the ranks of an MPI job.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "train/memory.hpp"
#include "train/ranks/rank_link.hpp"

namespace heed {

/// Rank 0 leads: it alone reads, writes, prints and decides. A call that passes data, like the constructor, must be
/// made by all ranks.
class Team {
 public:
  /// What the leader tells the others to do next.
  enum class Order { start, update, leave };

  /// `link` is null for a process that is alone. With 0 `threads`, ranks share out the processors that they have in
  /// common. `call` stands for what this process was asked to do.
  Team(std::unique_ptr<RankLink> link, int threads, std::uint64_t call);
  /// The leader's tells the others to leave.
  ~Team();

  int rank() const { return link_ ? link_->rank() : 0; }
  int size() const { return link_ ? link_->size() : 1; }
  /// Throws UsageError unless all ranks have the same `call`.
  void check_same_call() const;

  /// Each thread of each rank is a worker, and they are numbered through all ranks.
  int threads() const { return processes_[rank()].threads; }
  int first_worker() const { return workers_before(rank()); }
  int workers() const { return workers_before(size()); }
  std::span<const TrainingProcess> processes() const { return processes_; }

  /// The leader gives an order, and the others wait for one.
  void give(Order order);
  Order await();

  /// Overwrites the others' values with the leader's.
  template <class T>
  void broadcast(std::span<T> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (link_) link_->broadcast(std::as_writable_bytes(values));
  }

  /// Each rank's value, in their order.
  template <class T>
  std::vector<T> gather(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(size(), value);
    if (!link_) return all;
    link_->meet();
    link_->gather(std::as_bytes(std::span(&value, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  void sum(std::span<float> values) {
    if (link_) link_->sum(values);
  }

  /// Runs `work`, during which other ranks wait for this one. So if it throws, and there are any, the job is ended.
  template <class Work>
  auto together(const Work& work) {
    try {
      return work();
    } catch (const std::exception& fault) {
      if (size() > 1) abandon(fault);
      throw;
    }
  }

 private:
  int workers_before(int end) const;
  int share_of_processors();
  void abandon(const std::exception& fault);

  std::unique_ptr<RankLink> link_;
  std::vector<std::uint64_t> calls_;
  std::vector<TrainingProcess> processes_;
};

}  // namespace heed
