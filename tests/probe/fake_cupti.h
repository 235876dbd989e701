#pragma once

#include <cupti.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "capture/capture.h"

// Stands in for CUPTI, the driver and the guest, around the part of the timeline view that handles
// activity records. The records that tests give it are made up.

namespace bwprobe::test {

// Room for any of CUPTI's records.
struct alignas(8) ActivitySlot {
  template <class Record>
  ActivitySlot(const Record& record) {
    static_assert(sizeof record <= sizeof bytes);
    std::memcpy(bytes, &record, sizeof record);
  }

  unsigned char bytes[512]{};
};

// Hands the view one full buffer, and gives what it has recorded so far.
const Capture& deliver_activity(const std::vector<ActivitySlot>& records, std::size_t dropped = 0);

const Capture& recorded_so_far();

// Hears "flush", "forced flush" and "sync", on the thread that made the call.
void listen_to_calls(std::function<void(const std::string&)> listener);

void fail_syncs_with(CUresult result);

}  // namespace bwprobe::test
