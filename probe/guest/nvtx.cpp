// Receives the program's NVTX ranges. Being NVTX's injection library ourselves, rather than naming
// CUPTI, also catches the ranges that open before CUDA starts.

#include "probe/guest/nvtx.h"

#include <atomic>
#include <filesystem>
#include <mutex>
#include <set>

#include "probe/guest/guest.h"
#include "probe/guest/session.h"

namespace bwprobe::guest::nvtx {
namespace {

constexpr std::size_t kMaxNameBytes = 256;

std::string narrow(const char* text) { return text == nullptr ? "" : text; }

std::string narrow(const wchar_t* text) {
  const std::wstring_view wide = text == nullptr ? L"" : text;
  return std::filesystem::path(std::u32string(wide.begin(), wide.end()));
}

// A handle, of a domain or a registered string, is the address of its text.
template <class Handle, class Char>
Handle handle_for(const Char* text) {
  const std::string* stored = nullptr;
  guarded([&] {
    static auto* const mutex = new std::mutex;
    static auto* const texts = new std::set<std::string, std::less<>>;
    const std::lock_guard lock(*mutex);
    stored = &*texts->insert(narrow(text)).first;
  });
  return reinterpret_cast<Handle>(const_cast<std::string*>(stored));
}

template <class Char>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const Char* text) {
  return handle_for<nvtxStringHandle_t>(text);
}

std::string_view text_of(const void* handle) {
  return handle == nullptr ? std::string_view() : *static_cast<const std::string*>(handle);
}

std::string name_in(const nvtxEventAttributes_t& event) {
  if (event.message.ascii == nullptr) return {};
  std::string name;
  if (event.messageType == NVTX_MESSAGE_TYPE_ASCII) name = event.message.ascii;
  if (event.messageType == NVTX_MESSAGE_TYPE_REGISTERED) name = text_of(event.message.registered);
  if (event.messageType == NVTX_MESSAGE_TYPE_UNICODE) name = narrow(event.message.unicode);
  return name.substr(0, kMaxNameBytes);
}

void mark(MarkKind kind, std::uint64_t key, nvtxDomainHandle_t domain = nullptr,
          const nvtxEventAttributes_t* event = nullptr) {
  if (!is_tracing()) return;
  guarded([&] {
    RangeMark record{kind, now(), thread_id(), key};
    if (event != nullptr) {
      record.domain = text_of(domain);
      record.name = name_in(*event);
      if (event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
        record.payload = event->payload.ullValue;
    }
    append(record);
  });
}

// Gives whether the range opens a window.
bool opens_window(const nvtxEventAttributes_t* event) {
  bool opens = false;
  if (event != nullptr && window().phase != SharedWindow::Phase::kClosed && plan()->has_windows)
    guarded([&] { opens = mark_window(name_in(*event), true); });
  return opens;
}

void close_window() {
  guarded([] { mark_window(window().range.data(), false); });
}

// The range that has opened one: how deep this thread is in it, or its id.
thread_local int g_depth_in_window = 0;
thread_local nvtxDomainHandle_t g_domain_of_window = nullptr;
std::atomic<nvtxRangeId_t> g_id_of_window = 0;

}  // namespace

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  if (opens_window(event))
    std::tie(g_depth_in_window, g_domain_of_window) = std::pair(1, domain);
  else if (g_depth_in_window > 0 && domain == g_domain_of_window)
    ++g_depth_in_window;
  mark(MarkKind::kPush, reinterpret_cast<std::uintptr_t>(domain), domain, event);
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop(nvtxDomainHandle_t domain) {
  mark(MarkKind::kPop, reinterpret_cast<std::uintptr_t>(domain));
  if (g_depth_in_window > 0 && domain == g_domain_of_window && --g_depth_in_window == 0)
    close_window();
  return NVTX_NO_PUSH_POP_TRACKING;
}

nvtxRangeId_t start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  static std::atomic<nvtxRangeId_t> last_id = 0;
  const nvtxRangeId_t id = ++last_id;
  if (opens_window(event)) g_id_of_window = id;
  mark(MarkKind::kStart, id, domain, event);
  return id;
}

void end(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  mark(MarkKind::kEnd, id);
  if (id != 0 && id == g_id_of_window) close_window();
}

namespace {

// The forms that take only a name, in the default domain.
template <auto Open, class Char>
auto open_named(const Char* name) {
  nvtxEventAttributes_t event{};
  if constexpr (std::is_same_v<Char, char>) {
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name;
  } else {
    event.messageType = NVTX_MESSAGE_TYPE_UNICODE;
    event.message.unicode = name;
  }
  return Open(nullptr, &event);
}

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function* function) const {
    if (id < size_ && table_[id] != nullptr)
      *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

void install(const NvtxExportTableCallbacks& callbacks) {
  using Event = const nvtxEventAttributes_t*;
  const FunctionTable core(callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, open_named<push, char>);
  core.set(NVTX_CBID_CORE_RangePushW, open_named<push, wchar_t>);
  core.set(
      NVTX_CBID_CORE_RangePushEx, +[](Event event) { return push(nullptr, event); });
  core.set(
      NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });
  core.set(NVTX_CBID_CORE_RangeStartA, open_named<start, char>);
  core.set(NVTX_CBID_CORE_RangeStartW, open_named<start, wchar_t>);
  core.set(
      NVTX_CBID_CORE_RangeStartEx, +[](Event event) { return start(nullptr, event); });
  core.set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end(nullptr, id); });

  const FunctionTable domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, handle_for<nvtxDomainHandle_t, char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, handle_for<nvtxDomainHandle_t, wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end);
}

}  // namespace
}  // namespace bwprobe::guest::nvtx

// Each copy of NVTX in the process calls this in the library that NVTX_INJECTION64_PATH names.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" BWPROBE_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks != nullptr && bwprobe::guest::records_timeline())
    bwprobe::guest::nvtx::install(*callbacks);
  return 1;
}
