// Opens ranges through NVTX's payload extension, for guest_test.cpp.

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <cstddef>

int main() {
#ifdef NVTX3EXT_CBID_nvtxRangePushPayload
  struct Step {
    int index;
    const char* name;
  } const step{3, "layer 3"};
  const nvtxPayloadSchemaEntry_t entries[] = {
      {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT},
      {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_POINTER,
       .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING,
       .offset = offsetof(Step, name)}};
  nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME |
                                              NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                              NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                 .name = "batch",
                                 .entries = entries,
                                 .numEntries = 2};
  nvtxDomainHandle_t domain = nvtxDomainCreateA("model");
  const nvtxPayloadData_t named{nvtxPayloadSchemaRegister(domain, &schema), sizeof step, &step};
  schema.numEntries = 1;
  const nvtxPayloadData_t unnamed{nvtxPayloadSchemaRegister(domain, &schema), sizeof step, &step};
  nvtxRangePushPayload(domain, &named, 1);
  nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &unnamed, 1), nullptr, 0);
  nvtxRangePopPayload(domain, nullptr, 0);
  return 0;
#else
  return 77;
#endif
}
