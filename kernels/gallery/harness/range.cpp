#include "kernels/gallery/harness/range.h"

#include <nvtx3/nvToolsExt.h>

namespace bwprobe::gallery {
namespace {

nvtxDomainHandle_t domain() {
  static const nvtxDomainHandle_t handle = nvtxDomainCreateA("bwprobe");
  return handle;
}

void push(const char* name, std::uint32_t argb) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.colorType = NVTX_COLOR_ARGB;
  attributes.color = argb;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  nvtxDomainRangePushEx(domain(), &attributes);
}

}  // namespace

Range::Range(const std::string& name, std::uint32_t argb) { push(name.c_str(), argb); }

Range::Range(Phase phase) {
  switch (phase) {
    case Phase::kSetUp:
      push("set-up", 0xff9e9e9e);
      break;
    case Phase::kWarmUp:
      push("warm-up", 0xffffb300);
      break;
    case Phase::kMeasurement:
      push("measurement", 0xff1e88e5);
      break;
    case Phase::kCheck:
      push("check", 0xff8e24aa);
      break;
  }
}

Range::~Range() { nvtxDomainRangePop(domain()); }

}  // namespace bwprobe::gallery
