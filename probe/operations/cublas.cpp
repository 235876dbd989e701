#include "probe/operations/cublas.h"

#include <dlfcn.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "probe/guest/guest.h"

namespace bwprobe::probe {
namespace {

// What follows `key`, as far as `ends`. Empty if it is not there.
std::string_view after(std::string_view text, std::string_view key, std::string_view ends = " ") {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find_first_of(ends));
}

std::int64_t number_after(std::string_view text, std::string_view key, std::int64_t otherwise) {
  const std::string_view digits = after(text, key);
  std::from_chars(digits.begin(), digits.end(), otherwise);
  return otherwise;
}

Element element_of(std::string_view type) {
  if (type.starts_with("R_8F")) return Element::kFloat8;
  return type == "R_64F"    ? Element::kFloat64
         : type == "R_32F"  ? Element::kFloat32
         : type == "R_16F"  ? Element::kFloat16
         : type == "R_16BF" ? Element::kBFloat16
                            : Element::kOther;
}

// As a batch of matrices, with the rows and columns that it has in the product.
void add_matrix(std::uint32_t argument, std::string_view layout, std::string_view transposition) {
  std::array sizes = {number_after(layout, "batchCount=", 1), number_after(layout, "rows=", 0),
                      number_after(layout, "cols=", 0)};
  std::array<std::int64_t, 3> strides = {number_after(layout, "stridedBatchOffset=", 0), 1,
                                         number_after(layout, " ld=", 0)};
  if (after(layout, "order=") == "ORDER_ROW") std::swap(strides[1], strides[2]);
  if (!transposition.empty() && transposition != "OP_N") {
    std::swap(sizes[1], sizes[2]);
    std::swap(strides[1], strides[2]);
  }
  add_operand(argument, element_of(after(layout, "type=")), sizes, strides);
}

void on_log(int /*level*/, const char* /*function*/, const char* line) {
  guest::guarded([&] { begin_logged_product(line); });
}

}  // namespace

void begin_logged_product(std::string_view line) {
  const auto part = [&](std::string_view key) { return after(line, key, "]"); };
  const std::string_view settings = part("computeDesc=[");
  if (part("Adesc=[").empty() ||
      !begin_op(kCublasProduct,
                {.ends_with_launch = true,
                 .allows_tf32 = after(settings, "computeType=").starts_with("COMPUTE_32F_FAST")}))
    return;
  add_matrix(0, part("Adesc=["), after(settings, "transa="));
  add_matrix(1, part("Bdesc=["), after(settings, "transb="));
  add_matrix(2, part("Ddesc=["), "");
}

Switch observe_cublas(void* library) {
  using Callback = void(int, const char*, const char*);
  static constexpr int kLaunchesOnly = 2;
  const auto set_file = reinterpret_cast<int (*)(FILE*)>(dlsym(library, "cublasLtLoggerSetFile"));
  const auto set_callback =
      reinterpret_cast<int (*)(Callback*)>(dlsym(library, "cublasLtLoggerSetCallback"));
  static const auto set_mask =
      reinterpret_cast<int (*)(int)>(dlsym(library, "cublasLtLoggerSetMask"));
  if (set_file == nullptr || set_callback == nullptr || set_mask == nullptr ||
      std::getenv("CUBLASLT_LOG_LEVEL") != nullptr || std::getenv("CUBLASLT_LOG_MASK") != nullptr)
    return nullptr;
  // With a file, it would also print each line among the program's output.
  if (set_file(nullptr) != 0 || set_callback(on_log) != 0) return nullptr;
  return [](bool is_on) { set_mask(is_on ? kLaunchesOnly : 0); };
}

}  // namespace bwprobe::probe
