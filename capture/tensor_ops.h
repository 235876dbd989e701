#pragma once

#include <vector>

#include "capture/basics.h"

// What a program asked of its frameworks and libraries, as opposed to the kernels that they chose.

namespace bwprobe {

// The numbers are part of the file format.
enum class Element : std::uint8_t {
  kOther = 0,
  kInt8 = 1,  // Also booleans.
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat8 = 5,
  kFloat16 = 6,
  kBFloat16 = 7,
  kFloat32 = 8,
  kFloat64 = 9,
  kSetting = 10,  // No tensor but a list of numbers, such as a convolution's padding, in `sizes`.
};

struct Operand {
  std::uint32_t argument = 0;  // The tensors of one list have the same.
  Element element = Element::kOther;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;  // In elements.
  BWPROBE_FIELDS(argument, element, sizes, strides)
};

// One of PyTorch's operators, such as "aten::mm", or a product of cuBLAS, with one set of shapes.
struct TensorOp {
  static constexpr RecordType kType = RecordType::kTensorOp;
  std::string name;
  std::uint32_t parent = kNoIndex;  // The earlier one that called it.
  std::vector<Operand> operands;
  std::uint64_t true_arguments = 0;  // A bit for each.
  bool allows_tf32 = false;          // For products of float32 matrices.
  BWPROBE_FIELDS(name, parent, operands, true_arguments, allows_tf32)
};

inline constexpr const char* kCublasProduct = "cublasLt::matmul";

// Says in which operator a call to CUDA was made.
struct CallInOp {
  static constexpr RecordType kType = RecordType::kCallInOp;
  std::uint32_t correlation = 0;
  std::uint32_t op = 0;  // The innermost.
  // How many of it and its parents, from the outermost, made the thread's last such call too.
  std::uint32_t continued = 0;
  // Autograd's number for the operator or, in backward, for the one that it serves; or else -1.
  std::int64_t sequence = -1;
  bool is_backward = false;
  BWPROBE_FIELDS(correlation, op, continued, sequence, is_backward)
};

struct Library {
  static constexpr RecordType kType = RecordType::kLibrary;
  std::string name;  // As in a Site, or that of a package of models.
  std::string version;
  std::string path;  // From the probe; the launcher turns it into the version.
  BWPROBE_FIELDS(name, version, path)
};

}  // namespace bwprobe
