#include "probe/launcher/job.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "capture/error.h"

namespace bwprobe {

namespace {

bool is_first_on_its_host() {
  return std::ranges::none_of(
      std::array{"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"},
      [](const char* variable) {
        const char* rank = std::getenv(variable);
        return rank != nullptr && std::strtoul(rank, nullptr, 10) > 0;
      });
}

}  // namespace

std::optional<std::string> rank_among_several() {
  // Innermost launcher first. SLURM_NTASKS is not one: a batch script has it too.
  constexpr std::array<std::pair<const char*, const char*>, 4> kLaunchers = {
      {{"RANK", "WORLD_SIZE"},
       {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  for (const auto& [rank_variable, size_variable] : kLaunchers) {
    const char* rank = std::getenv(rank_variable);
    const char* size = std::getenv(size_variable);
    if (rank != nullptr && size != nullptr && std::strtoul(size, nullptr, 10) > 1)
      return std::to_string(std::strtoul(rank, nullptr, 10));
  }
  return std::nullopt;
}

unsigned ranks_on_this_host() {
  if (!rank_among_several()) return 1;
  // A whole node's, if the launcher does not say.
  constexpr unsigned kUsualRanks = 8;
  for (const char* variable : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                               "SLURM_STEP_TASKS_PER_NODE"}) {
    if (const char* count = std::getenv(variable))
      return std::max(static_cast<unsigned>(std::strtoul(count, nullptr, 10)), 1U);
  }
  return kUsualRanks;
}

std::string identity_of_job() {
  std::string identity;
  for (const char* variable :
       {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    if (const char* value = std::getenv(variable))
      identity += fmt::format("{}={} ", variable, value);
  }
  return identity.empty() ? std::to_string(getppid()) : identity;
}

std::string name_for_this_rank(const std::string& pattern) {
  const std::optional<std::string> rank = rank_among_several();
  utsname system{};
  uname(&system);
  std::string name;
  bool is_own = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' ? pattern[i + 1] : '\0';
    const std::string value = code == 'h'   ? system.nodename
                              : code == 'p' ? std::to_string(getpid())
                              : code == 'r' ? rank.value_or("0")
                              : code == '%' ? "%"
                                            : "";
    is_own = is_own || code == 'r' || code == 'p' || (code == 'h' && is_first_on_its_host());
    name += value.empty() ? pattern.substr(i, 1) : value;
    if (!value.empty()) ++i;
  }
  // Any number of ranks can write to /dev/null, or to a pipe.
  if (std::error_code ignored;
      rank && !is_own && !pattern.empty() && !std::filesystem::is_other(name, ignored)) {
    throw InputError(
        fmt::format("several ranks of this job would write {}; put %r in the name, as in run.%r{}",
                    pattern, std::filesystem::path(pattern).extension().string()));
  }
  return name;
}

}  // namespace bwprobe
