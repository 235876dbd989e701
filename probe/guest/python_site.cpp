// Every clock read in a Python program has the same native stack, so its site is taken from the
// interpreter, through functions that CPython has had since 3.9.

#include "probe/guest/python_site.h"

#include <unwind.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "capture/library_code.h"
#include "probe/guest/guest.h"
#include "probe/guest/python_stack.h"
#include "probe/guest/session.h"

namespace bwprobe::guest {
namespace {

constexpr std::size_t kFrames = 4;
// From a function of the module `time`. By way of the allocator there are more.
constexpr int kFramesToClock = 4;

struct Interpreter {
  int (*is_initialized)() = symbol<int()>("Py_IsInitialized");
  int (*holds_lock)() = symbol<int()>("PyGILState_Check");
  void* (*thread_state)() = symbol<void*()>("PyGILState_GetThisThreadState");
  void* (*current_frame)(void*) = symbol<void*(void*)>("PyThreadState_GetFrame");
  void* (*caller_of)(void*) = symbol<void*(void*)>("PyFrame_GetBack");
  void* (*code_of)(void*) = symbol<void*(void*)>("PyFrame_GetCode");
  int (*line_of)(void*) = symbol<int(void*)>("PyFrame_GetLineNumber");
  void* (*attribute)(void*,
                     const char*) = symbol<void*(void*, const char*)>("PyObject_GetAttrString");
  const char* (*utf8)(void*) = symbol<const char*(void*)>("PyUnicode_AsUTF8");
  void* (*pending_error)() = symbol<void*()>("PyErr_Occurred");
  void (*clear_error)() = symbol<void()>("PyErr_Clear");
  void (*release)(void*) = symbol<void(void*)>("Py_DecRef");
  // With several interpreters PyGILState_Check always says yes.
  void* (*newest_interpreter)() = symbol<void*()>("PyInterpreterState_Head");
  void* (*main_interpreter)() = symbol<void*()>("PyInterpreterState_Main");

  void* (*newest_thread)(void*) = symbol<void*(void*)>("PyInterpreterState_ThreadHead");
  void* (*older_thread)(void*) = symbol<void*(void*)>("PyThreadState_Next");
  int (*take_lock)() = symbol<int()>("PyGILState_Ensure");
  void (*return_lock)(int) = symbol<void(int)>("PyGILState_Release");

  [[nodiscard]] bool is_running() const {
    return caller_of != nullptr && is_initialized() != 0 &&
           newest_interpreter() == main_interpreter();
  }

  [[nodiscard]] std::string text_of(void* code, const char* name) const {
    void* value = attribute(code, name);
    const char* text = value == nullptr ? nullptr : utf8(value);
    std::string copy = text == nullptr ? "" : text;
    release(value);
    clear_error();
    return copy;
  }
};

// Looked up at load, since dlsym may allocate.
const Interpreter kPython;

// Before 3.13, and with the GIL and the usual allocator after it, only safe places read the clock.
const bool kIsFreeThreaded = symbol<void()>("_Py_DecRefShared") != nullptr;
const bool kUsesMimalloc = [] {
  const char* allocator = std::getenv("PYTHONMALLOC");
  return kIsFreeThreaded || (allocator != nullptr && std::strstr(allocator, "mimalloc") != nullptr);
}();

struct BuiltInModule {
  const char* name;
  const char* (*definition)();
};
const auto* const kBuiltInModules = symbol<const BuiltInModule*>("PyImport_Inittab");

struct Method {
  const char* name;
  std::uintptr_t code;
  int flags;
  const char* documentation;
};

// The functions of the module `time`, which is set up by now, so that asking allocates nothing.
const Method* time_functions() {
  const std::size_t offset = (kIsFreeThreaded ? 10 : 8) * sizeof(void*);  // PyModuleDef::m_methods.
  for (const BuiltInModule* module = *kBuiltInModules; module->name != nullptr; ++module) {
    if (std::strcmp(module->name, "time") == 0)
      return *reinterpret_cast<const Method* const*>(module->definition() + offset);
  }
  return nullptr;
}

struct Frames {
  std::array<void*, kFrames> code{};
  std::array<int, kFrames> line{};
};

Location location_in(void* code, int line) {
  return {.file = kPython.text_of(code, "co_filename"),
          .line = static_cast<std::uint32_t>(std::max(line, 0)),
          .function = kPython.text_of(code, "co_name")};
}

Site describe(const void* argument) {
  const auto& frames = *static_cast<const Frames*>(argument);
  Site site;
  for (std::size_t i = 0; i < kFrames && frames.code[i] != nullptr; ++i) {
    site.frames.push_back(location_in(frames.code[i], frames.line[i]));
  }
  return site;
}

}  // namespace

bool is_python_interpreter(const Module& module) {
  return kPython.caller_of != nullptr && module.path != nullptr &&
         module_of(reinterpret_cast<std::uintptr_t>(kPython.caller_of)).path == module.path;
}

bool is_read_for_script(std::int32_t clock, std::uintptr_t caller) {
  // Without the GIL, waiting for any object's lock reads the other clock too.
  if (!kUsesMimalloc || (clock != CLOCK_MONOTONIC && !kIsFreeThreaded)) return true;
  if (!kPython.is_running()) return false;
  struct Search {
    const Method* functions = time_functions();
    std::uintptr_t caller = 0;
    int depth = 0;  // Counted from the caller, as our own frames come first.
    bool is_found = false;
  } search{.caller = caller};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& state = *static_cast<Search*>(argument);
        if (state.depth == 0 && _Unwind_GetIP(context) != state.caller) return _URC_NO_REASON;
        const std::uintptr_t function = _Unwind_GetRegionStart(context);
        for (const Method* method = state.functions; method != nullptr && method->name != nullptr;
             ++method) {
          state.is_found = state.is_found || method->code == function;
        }
        return state.is_found || ++state.depth == kFramesToClock ? _URC_END_OF_STACK
                                                                 : _URC_NO_REASON;
      },
      &search);
  return search.is_found;
}

std::optional<std::uint32_t> python_site() {
  if (!kPython.is_running() || kPython.holds_lock() == 0 || kPython.pending_error() != nullptr) {
    return std::nullopt;
  }
  Frames frames;
  std::uint64_t hash = 1;
  void* frame = kPython.current_frame(kPython.thread_state());
  for (std::size_t i = 0; i < kFrames && frame != nullptr; ++i) {
    frames.code[i] = kPython.code_of(frame);
    frames.line[i] = kPython.line_of(frame);
    hash = mix(mix(hash, reinterpret_cast<std::uintptr_t>(frames.code[i])), frames.line[i]);
    void* caller = kPython.caller_of(frame);
    kPython.release(frame);
    frame = caller;
  }
  kPython.release(frame);
  const std::uint32_t site = intern_site(hash, describe, &frames);
  for (void* code : frames.code) kPython.release(code);
  return site;
}

bool runs_python() { return kPython.is_running(); }

void python_caller(void (*take)(const Location&, void*), void* argument) {
  void* thread =
      !can_read_python_frames() && kPython.is_running() ? kPython.thread_state() : nullptr;
  if (thread == nullptr) return;
  // Libraries let go of the interpreter's lock while they launch. Another thread that has it might
  // be waiting for us.
  const bool is_alone = kPython.newest_thread(kPython.main_interpreter()) == thread &&
                        kPython.older_thread(thread) == nullptr;
  if (!is_alone && kPython.holds_lock() == 0) return;
  const int lock = kPython.take_lock();
  Location line;
  void* frame = kPython.pending_error() == nullptr ? kPython.current_frame(thread) : nullptr;
  while (frame != nullptr && !line.has_line()) {
    void* code = kPython.code_of(frame);
    if (Location here = location_in(code, kPython.line_of(frame)); !is_library_source(here.file))
      line = std::move(here);
    kPython.release(code);
    kPython.release(std::exchange(frame, kPython.caller_of(frame)));
  }
  kPython.release(frame);
  kPython.return_lock(lock);
  take(line, argument);
}

}  // namespace bwprobe::guest
