#include <heed/train/process_group.hpp>

#include <fmt/core.h>

#include <cstdlib>
#include <exception>
#include <optional>
#include <tuple>

#include <heed/error.hpp>

#include "parallel/communicator.hpp"
#include "support/module.hpp"
#include "support/option_values.hpp"
#include "support/system.hpp"

namespace heed {
namespace {

std::optional<int> number_in_environment(const char* name) { return whole_number<int>(environment(name)); }

/// Nothing if there is a launcher that does not tell.
std::optional<int> launched_ranks() {
  if (const auto open_mpi = number_in_environment("OMPI_COMM_WORLD_SIZE")) return open_mpi;
  if (const auto pmi = number_in_environment("PMI_SIZE")) return pmi;
  return number_in_environment("PMIX_RANK") ? number_in_environment("SLURM_STEP_NUM_TASKS") : 1;
}

/// Null for a process that is alone.
std::unique_ptr<detail::Communicator> join_ranks(const std::filesystem::path& installed) {
  const std::optional<int> expected = launched_ranks();
  if (expected && *expected <= 1) return nullptr;
  void* join = module_symbol("mpi", "heed_join_ranks_1",
                             "this heed was started as one of several MPI ranks, but has no MPI support; build it with "
                             "-Dmpi=enabled, or run one process with --threads",
                             installed);
  std::unique_ptr<detail::Communicator> link(reinterpret_cast<decltype(&heed_join_ranks_1)>(join)());
  if (expected && link->size() != *expected) {
    throw Error(
        fmt::format("{} ranks were started, but MPI finds {}; use the launcher of the MPI that heed was built with",
                    *expected, link->size()));
  }
  return link;
}

}  // namespace

ProcessGroup::ProcessGroup() : ProcessGroup(HEED_MODULE_DIR) {}
ProcessGroup::ProcessGroup(const std::filesystem::path& module_folder) : communicator_(join_ranks(module_folder)) {}

ProcessGroup::~ProcessGroup() {
  // Leaving in good order would wait for the others. A process that ends without it makes the launcher end them.
  if (std::uncaught_exceptions() > 0) std::ignore = communicator_.release();
}

int ProcessGroup::rank() const { return communicator_ ? communicator_->rank() : 0; }
int ProcessGroup::size() const { return communicator_ ? communicator_->size() : 1; }

void ProcessGroup::barrier() const {
  if (communicator_) communicator_->barrier();
}

void ProcessGroup::all_reduce(std::span<float> values) const {
  if (communicator_) communicator_->all_reduce(values);
}

void ProcessGroup::abort() const {
  if (communicator_) communicator_->abort();
  std::_Exit(1);
}

void ProcessGroup::broadcast_bytes(std::span<std::byte> bytes) const {
  if (communicator_) communicator_->broadcast(bytes);
}

void ProcessGroup::gather_bytes(std::span<const std::byte> part, std::span<std::byte> all) const {
  barrier();
  if (communicator_) communicator_->all_gather(part, all);
}

}  // namespace heed
