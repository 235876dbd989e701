#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "capture/basics.h"
#include "capture/error.h"

// Records as bytes; docs/file-formats.md is the specification. Header-only, since the libraries
// injected into the program use it too.

namespace bwprobe::encoding {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t kMaxRecordBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxListLength = std::size_t{1} << 20;

// The input may be sound, but is more than we read.
struct LimitError : InputError {
  using InputError::InputError;
};

template <class T>
concept Struct = requires(T value) {
  value.fields();
};

inline constexpr std::size_t kMaxVarintBytes = 10;

template <class T>
concept Integer = std::is_integral_v<T> || std::is_enum_v<T>;

// Returns the end of what it wrote.
template <Integer T>
char* write_varint(char* out, T integer) {
  auto value = static_cast<std::uint64_t>(integer);
  if constexpr (std::is_signed_v<T>)
    value = (value << 1) ^ static_cast<std::uint64_t>(std::int64_t{integer} >> 63);
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

template <Integer T>
void put_varint(std::string& out, T integer) {
  std::array<char, kMaxVarintBytes> bytes;
  out.append(bytes.data(), write_varint(bytes.data(), integer) - bytes.data());
}

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (Struct<T>) {
    // Most structs are short: leave one byte for the length, and make room later if need be.
    const std::size_t start = out.size();
    out.push_back(0);
    std::apply([&](const auto&... field) { (put(out, field), ...); }, value.fields());
    std::string length;
    put_varint(length, out.size() - start - 1);
    if (length.size() > 1) out.insert(start + 1, length, 1);
    out[start] = length[0];
  } else if constexpr (std::is_same_v<T, std::string>) {
    put_varint(out, value.size());
    out += value;
  } else if constexpr (std::is_same_v<T, double>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Integer<T>) {
    put_varint(out, value);
  } else {
    put_varint(out, value.size());
    for (const auto& element : value) put(out, element);
  }
}

template <class Fields>
inline constexpr bool kAreFewIntegers = false;
template <Integer... Field>
inline constexpr bool kAreFewIntegers<std::tuple<Field&...>> = ((8 * sizeof(Field) / 7 + 1) + ...) <
                                                               0x80;

// Such as calls, kernel runs and clock reads.
template <class Record>
concept Short = kAreFewIntegers<decltype(std::declval<Record&>().fields())>;

// A record encoded on the stack, for hooks that must be quick, or run in a signal handler.
class ShortRecord {
 public:
  template <Short Record>
  explicit ShortRecord(const Record& record) {
    char* const body = &bytes_[kHeader];
    char* end = body;
    std::apply([&](auto... field) { ((end = write_varint(end, field)), ...); }, record.fields());
    bytes_[0] = static_cast<char>(Record::kType);
    bytes_[1] = static_cast<char>(end - body);
  }

  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), kHeader + bytes_[1]}; }

 private:
  static constexpr std::size_t kHeader = 2;
  std::array<char, kHeader + 0x80> bytes_;
};

template <class Record>
void put_record(std::string& out, const Record& record) {
  if constexpr (Short<Record>) {
    out += ShortRecord(record).bytes();
  } else {
    out.push_back(static_cast<char>(Record::kType));
    put(out, record);
  }
}

inline std::string_view take(std::string_view& in, std::uint64_t count) {
  if (count > in.size()) throw InputError("a field runs past the end of its record");
  const std::string_view taken = in.substr(0, count);
  in.remove_prefix(count);
  return taken;
}

inline std::uint64_t get_varint(std::string_view& in) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < in.size() && i < kMaxVarintBytes; ++i) {
    const auto byte = static_cast<std::uint8_t>(in[i]);
    value |= std::uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      in.remove_prefix(i + 1);
      return value;
    }
  }
  throw InputError("a number has no end");
}

// How much more memory a capture may take than its file does.
inline constexpr std::uint64_t kMemoryPerPackedByte = 1000;

// The bytes of memory that decoding may still take. One byte of a list can stand for a hundred.
struct Allowance {
  std::uint64_t bytes = UINT64_MAX;

  void spend(std::uint64_t amount) {
    if (amount > bytes)
      throw LimitError("it unpacks to more than " + std::to_string(kMemoryPerPackedByte) +
                       " times its size");
    bytes -= amount;
  }
};

template <class T>
void get(std::string_view& in, T& value, Allowance& allowance);

template <Struct T>
void get_fields(std::string_view body, T& value, Allowance& allowance) {
  std::apply([&](auto&... field) { ((body.empty() ? void() : get(body, field, allowance)), ...); },
             value.fields());
}

template <class T>
void get(std::string_view& in, T& value, Allowance& allowance) {
  if constexpr (Struct<T>) {
    get_fields(take(in, get_varint(in)), value, allowance);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = take(in, get_varint(in));
  } else if constexpr (std::is_same_v<T, double>) {
    std::memcpy(&value, take(in, sizeof value).data(), sizeof value);
  } else if constexpr (std::is_signed_v<T>) {
    const std::uint64_t zigzag = get_varint(in);
    value = static_cast<T>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  } else if constexpr (std::is_unsigned_v<T> || std::is_enum_v<T>) {
    value = static_cast<T>(get_varint(in));
  } else {
    const std::uint64_t length = get_varint(in);
    if (length > in.size()) throw InputError("a list runs past the end of its record");
    if (length > kMaxListLength) throw LimitError("a list has more than 2^20 elements");
    allowance.spend(length * sizeof value[0]);
    value.resize(length);
    for (auto& element : value) get(in, element, allowance);
  }
}

struct RawRecord {
  RecordType type;
  std::string_view body;
};

// Takes the next record off `in`. Empty if it is not all there yet, or at an end mark.
inline std::optional<RawRecord> next_record(std::string_view& in) {
  constexpr std::size_t kMaxHeader = 1 + kMaxVarintBytes;
  if (in.empty() || static_cast<RecordType>(in[0]) == RecordType::kEnd) return std::nullopt;
  std::size_t last = 1;
  while (last < in.size() && last < kMaxHeader && static_cast<std::uint8_t>(in[last]) >= 0x80)
    ++last;
  if (last == in.size()) return std::nullopt;
  std::string_view rest = in.substr(1);
  const std::uint64_t length = get_varint(rest);
  if (length > kMaxRecordBytes) throw LimitError("a record is larger than 64 MiB");
  if (length > rest.size()) return std::nullopt;
  const RawRecord record{static_cast<RecordType>(in[0]), rest.substr(0, length)};
  in = rest.substr(length);
  return record;
}

// For the small files that our own processes hand one another.
template <Struct T>
std::string packed(const T& value) {
  std::string bytes;
  put(bytes, value);
  return bytes;
}

template <Struct T>
T unpacked(std::string_view in) {
  T value;
  Allowance unlimited;
  get(in, value, unlimited);
  return value;
}

// For the small files that hold one record.
template <class Record>
std::optional<Record> get_record(std::string_view in) {
  const std::optional<RawRecord> raw = next_record(in);
  if (!raw || raw->type != Record::kType) return std::nullopt;
  Record record;
  Allowance unlimited;
  get_fields(raw->body, record, unlimited);
  return record;
}

}  // namespace bwprobe::encoding
