#pragma once

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

// What the handlers of NVTX's core share with those of its payload extension.

namespace bwprobe::guest::nvtx {

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event);
int pop(nvtxDomainHandle_t domain);
nvtxRangeId_t start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event);
void end(nvtxDomainHandle_t domain, nvtxRangeId_t id);

}  // namespace bwprobe::guest::nvtx
