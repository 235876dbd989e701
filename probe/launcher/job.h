#pragma once

#include <optional>
#include <string>

// bwprobe as one rank of a job that mpirun, srun or torchrun started.

namespace bwprobe {

// Empty unless the job has other ranks too.
std::optional<std::string> rank_among_several();

// Of this job, with this one.
unsigned ranks_on_this_host();

// The same for all the ranks of this job on this host.
std::string identity_of_job();

// Fills in %h (the host), %p (our process id), %r (the rank, or 0) and %%. Throws InputError if
// several ranks would get the same name.
std::string name_for_this_rank(const std::string& pattern);

}  // namespace bwprobe
