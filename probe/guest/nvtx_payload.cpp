// Receives the ranges of NVTX's payload extension. Their name is an entry of the payload, or else
// that of its schema.

#include "probe/guest/nvtx.h"

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#ifdef NVTX3EXT_CBID_nvtxRangePushPayload
// The types that a tool needs, without the code that a program does.
#define NVTX_EXT_TYPES_GUARD
#include <nvtx3/nvtxDetail/nvtxExtTypes.h>

#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "probe/guest/guest.h"
#include "probe/guest/session.h"

namespace bwprobe::guest::nvtx {
namespace {

struct Schema {
  std::string name;
  std::optional<nvtxPayloadSchemaEntry_t> message;
};

struct Schemas {
  std::mutex mutex;
  std::map<std::pair<nvtxDomainHandle_t, std::uint64_t>, Schema> by_id;
};

Schemas& schemas() {
  static auto* const all = new Schemas;
  return *all;
}

// Only if its place is known without laying out the entries before it.
std::optional<nvtxPayloadSchemaEntry_t> message_in(const nvtxPayloadSchemaAttr_t& schema) {
  constexpr std::uint64_t kRoles =
      NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_TIMESTAMP;
  if ((schema.fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES) == 0) return std::nullopt;
  const bool has_count = (schema.fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES) != 0;
  for (std::size_t i = 0; has_count ? i < schema.numEntries : schema.entries[i].type != 0; ++i) {
    const nvtxPayloadSchemaEntry_t& entry = schema.entries[i];
    if ((entry.flags & kRoles) == NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE &&
        (i == 0 || entry.offset > 0))
      return entry;
  }
  return std::nullopt;
}

std::uint64_t register_schema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t* given) {
  std::uint64_t id = 0;
  guarded([&] {
    if (given == nullptr) return;
    const auto has = [&](std::uint64_t field) { return (given->fieldMask & field) != 0; };
    const std::lock_guard lock(schemas().mutex);
    id = has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID) && given->schemaId != 0
             ? given->schemaId
             : NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START + schemas().by_id.size();
    const bool has_name = has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME) && given->name != nullptr;
    schemas().by_id[{domain, id}] = {has_name ? given->name : "", message_in(*given)};
  });
  return id;
}

// Gives `event` the message in the payload, if it is text. `room` holds it if it is no handle.
void take_message(const nvtxPayloadSchemaEntry_t& entry, const nvtxPayloadData_t& data,
                  nvtxEventAttributes_t& event, std::string& room) {
  if (data.payload == nullptr || entry.offset >= data.size) return;
  const char* place = static_cast<const char*>(data.payload) + entry.offset;
  const std::size_t left = data.size - entry.offset;
  const bool is_text = entry.type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING ||
                       entry.type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8;
  const bool is_handle = entry.type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE;
  const bool is_pointer = (entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_POINTER) != 0;
  const auto array = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_TYPE(entry.flags);
  const bool is_terminated = array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
  const bool is_fixed =
      entry.arrayOrUnionDetail > 0 && array <= NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE;
  if (is_text && !is_pointer && (is_terminated || is_fixed)) {
    room.assign(
        place,
        strnlen(place, is_fixed ? std::min<std::size_t>(left, entry.arrayOrUnionDetail) : left));
    event.message.ascii = room.c_str();
  } else if (left >= sizeof event.message &&
             (is_handle ? !is_pointer : is_text && is_pointer && !is_fixed)) {
    std::memcpy(&event.message, place, sizeof event.message);
    if (is_handle) event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  }
}

template <auto Open>
auto open_range(nvtxDomainHandle_t domain, const nvtxPayloadData_t* payloads, std::size_t count) {
  nvtxEventAttributes_t event{.messageType = NVTX_MESSAGE_TYPE_ASCII};
  std::string room;
  guarded([&] {
    const std::lock_guard lock(schemas().mutex);
    for (const nvtxPayloadData_t& data : std::span(payloads, payloads == nullptr ? 0 : count)) {
      const auto found = schemas().by_id.find({domain, data.schemaId});
      if (found == schemas().by_id.end()) continue;
      const Schema& schema = found->second;
      if (event.message.ascii == nullptr) event.message.ascii = (room = schema.name).c_str();
      if (!schema.message) continue;
      take_message(*schema.message, data, event, room);
      return;
    }
  });
  return Open(domain, &event);
}

void install(const nvtxExtModuleSegment_t& segment) {
  const auto set = [&](std::size_t slot, auto* function) {
    if (slot < segment.slotCount)
      segment.functionSlots[slot] = reinterpret_cast<intptr_t>(function);
  };
  // Those that end a range are also given payloads, which we do not read.
  set(NVTX3EXT_CBID_nvtxPayloadSchemaRegister, register_schema);
  set(NVTX3EXT_CBID_nvtxRangePushPayload, &open_range<push>);
  set(NVTX3EXT_CBID_nvtxRangePopPayload, pop);
  set(NVTX3EXT_CBID_nvtxRangeStartPayload, &open_range<start>);
  set(NVTX3EXT_CBID_nvtxRangeEndPayload, end);
  set(
      NVTX3EXT_CBID_nvtxDomainIsEnabled, +[](nvtxDomainHandle_t) -> std::uint8_t { return 1; });
}

}  // namespace
}  // namespace bwprobe::guest::nvtx

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" BWPROBE_EXPORT int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t* module) {
  // The high byte changes when the extension does so incompatibly.
  if (module->moduleId == NVTX_EXT_PAYLOAD_MODULEID &&
      module->compatId >> 8 == NVTX_EXT_PAYLOAD_COMPATID >> 8 && module->segmentsCount > 0 &&
      bwprobe::guest::records_timeline()) {
    bwprobe::guest::nvtx::install(module->segments[0]);
  }
  return 1;
}
#endif
