#include "cli/candidates.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <functional>

#include "analyzers/replay/buffers.h"
#include "capture/error.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::cli {
namespace {

using Names = std::map<std::string, std::string>;

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::pair<std::string, std::string> split_at_equals(const std::string& text) {
  const std::size_t at = text.find('=');
  return {trimmed(text.substr(0, at)), at == std::string::npos ? "" : trimmed(text.substr(at + 1))};
}

template <class Number>
std::optional<Number> number_in(const std::string& text) {
  Number number{};
  const std::from_chars_result read =
      std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc() && read.ptr == text.data() + text.size() ? std::optional(number)
                                                                         : std::nullopt;
}

// Numbers and names, joined by * and by /. For whole numbers that rounds up, as a count of blocks
// must.
template <class Number = std::int64_t>
std::optional<Number> evaluate(const std::string& text, const Names& names) {
  Number value = 1;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find_first_of("*/", start);
    const std::string word = trimmed(text.substr(start, end - start));
    const auto term = number_in<Number>(names.contains(word) ? names.at(word) : word);
    const bool divides = start > 0 && text[start - 1] == '/';
    if (!term || (divides && *term <= 0)) return std::nullopt;
    if constexpr (std::is_floating_point_v<Number>) {
      value = divides ? value / *term : value * *term;
    } else if (divides) {
      value = value / *term + (value % *term > 0 ? 1 : 0);
    } else if (__builtin_mul_overflow(value, *term, &value)) {
      return std::nullopt;
    }
  }
  return value;
}

std::string with_values(const std::string& text, const Names& names) {
  std::string result;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = start;
    while (end < text.size() && is_in_name(text[end])) ++end;
    const std::string word = text.substr(start, std::max(end - start, std::size_t{1}));
    result += names.contains(word) ? names.at(word) : word;
    start += word.size();
  }
  return result;
}

std::array<std::uint32_t, 3> sizes_of(const Dim3& shape) { return {shape.x, shape.y, shape.z}; }

// In each dimension, `saved` is its saved size, `threads` that of the whole saved launch, and
// `block` the candidate's.
Dim3 dimensions_in(const char* flag, const std::string& text, const Trial& trial,
                   const SavedLaunch& launch, Dim3 LaunchShape::*which) {
  const std::vector<std::string> parts = split_at_commas(text);
  std::array<std::uint32_t, 3> sizes = {1, 1, 1};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::optional<std::int64_t> size;
    if (i < sizes.size()) {
      Names names = trial.defines;
      names.insert({{"saved", std::to_string(sizes_of(launch.shape.*which).at(i))},
                    {"threads", std::to_string(std::uint64_t{sizes_of(launch.shape.grid).at(i)} *
                                               sizes_of(launch.shape.block).at(i))},
                    {"block", std::to_string(sizes_of(trial.candidate.shape.block).at(i))}});
      size = evaluate(parts[i], names);
    }
    if (!size || *size <= 0 || *size > UINT32_MAX) {
      throw InputError(
          fmt::format("{} {}: give one to three positive numbers, such as 256 or 32,8, or products "
                      "and quotients of numbers, -D names, saved, threads and block",
                      flag, text));
    }
    sizes.at(i) = static_cast<std::uint32_t>(*size);
  }
  return {sizes[0], sizes[1], sizes[2]};
}

Scalar scalar_in(std::uint32_t index, const std::string& text, Names names,
                 const SavedLaunch& launch) {
  const std::vector<Scalar> floats = float_parameters_of(launch);
  const auto as_float = std::ranges::find(floats, index, &Scalar::index);
  if (as_float != floats.end()) {
    names.emplace("saved", fmt::format("{}", as_float->real));
  } else if (index < launch.parameters.size() && launch.parameters[index].size() <= 8) {
    const std::string& bytes = launch.parameters[index];
    std::int64_t saved = 0;
    std::memcpy(&saved, bytes.data(), bytes.size());
    names.emplace("saved",
                  std::to_string(bytes.size() == 4 ? static_cast<std::int32_t>(saved) : saved));
  }
  if (const auto whole = evaluate(text, names); whole && as_float == floats.end())
    return {index, false, static_cast<double>(*whole), *whole};
  if (const auto real = evaluate<double>(text, names)) return {index, true, *real};
  throw InputError(fmt::format(
      "--param {}={}: give a number, or a product or quotient of numbers, -D names and saved",
      index + 1, text));
}

// Each axis multiplies the candidates by its values.
class Sweep {
 public:
  explicit Sweep(Trial first) : trials_{std::move(first)} {}

  // `apply` gives the value as the label should have it.
  void add(const std::vector<std::string>& values,
           const std::function<std::string(Trial&, const std::string&)>& apply) {
    if (values.empty()) return;
    if (trials_.size() * values.size() > kMostCandidates)
      throw InputError(fmt::format("the flags make more than {} candidates; try fewer at once",
                                   kMostCandidates));
    std::vector<Trial> all;
    for (const Trial& partial : trials_) {
      for (const std::string& value : values) {
        Trial& trial = all.emplace_back(partial);
        const std::string said = apply(trial, value);
        if (values.size() > 1) trial.label += (trial.label.empty() ? "" : " ") + said;
      }
    }
    trials_ = std::move(all);
    has_axis_ = true;
  }

  std::vector<Trial> take() { return has_axis_ ? std::move(trials_) : std::vector<Trial>(); }

 private:
  std::vector<Trial> trials_;
  bool has_axis_ = false;
};

void require_a_use(const std::string& name, const Options& options) {
  const auto is_source = [](const std::string& file) {
    return file.ends_with(".cu") || file.ends_with(".py");
  };
  const auto names_it = [&](const std::string& text) {
    return with_values(text, {{name, ""}}) != text;
  };
  if (std::ranges::any_of(options.with, is_source)) return;
  for (const auto* flags :
       {&options.entries, &options.grids, &options.blocks, &options.shared, &options.parameters}) {
    if (std::ranges::any_of(*flags, names_it)) return;
  }
  throw InputError(fmt::format(
      "-D {} would change nothing: no --with gives a .cu or .py file, and no other flag uses it",
      name));
}

void add_defines(Sweep& sweep, const Options& options) {
  for (const std::string& given : options.defines) {
    const auto [name, list] = split_at_equals(given);
    const std::vector<std::string> values =
        split_at_commas(given.find('=') == std::string::npos ? "1" : list);
    if (name.empty() || !std::ranges::all_of(name, is_in_name) ||
        std::ranges::count(values, "") > 0 || given.find_first_of("\n\r\\") != std::string::npos)
      throw InputError(fmt::format("-D {}: give a name and its values, such as TILE=16,32", given));
    require_a_use(name, options);
    sweep.add(values, [&, key = name](Trial& trial, const std::string& value) {
      if (!trial.defines.emplace(key, value).second)
        throw InputError(
            fmt::format("-D {0} is given twice; list its values, as in -D {0}=16,32", key));
      return fmt::format("{}={}", key, value);
    });
  }
}

void add_parameters(Sweep& sweep, const Options& options, const SavedLaunch& saved) {
  constexpr std::uint32_t kMostParameters = 4096;
  for (const std::string& given : options.parameters) {
    const auto [place, list] = split_at_equals(given);
    const std::uint32_t number = number_in<std::uint32_t>(place).value_or(0);
    if (number == 0 || number > kMostParameters)
      throw InputError(fmt::format(
          "--param {}: give its place, counting from 1, and its value, such as 3=1024", given));
    sweep.add(split_at_commas(list), [&](Trial& trial, const std::string& value) {
      if (std::ranges::count(trial.candidate.scalars, number - 1, &Scalar::index) > 0)
        throw InputError(fmt::format(
            "--param {0} is given twice; list its values, as in --param {0}=16,32", number));
      trial.candidate.scalars.push_back(scalar_in(number - 1, value, trial.defines, saved));
      return fmt::format("param {}={}", number, value);
    });
  }
}

std::optional<NumberType> type_named(const std::string& name) {
  for (unsigned i = static_cast<unsigned>(NumberType::kF16); i < kNumberTypes; ++i) {
    if (name == name_of(static_cast<NumberType>(i))) return static_cast<NumberType>(i);
  }
  return std::nullopt;
}

Tolerance tolerance_in(const std::string& text) {
  const auto [name, list] = split_at_equals(text);
  const NumberType type = type_named(name).value_or(NumberType::kBits);
  std::vector<double> errors;
  for (const std::string& error : split_at_commas(list))
    errors.push_back(number_in<double>(error).value_or(-1));
  const auto is_valid = [](double error) { return error >= 0 && std::isfinite(error); };
  if (is_float(type) && errors.size() <= 2 && std::ranges::all_of(errors, is_valid) &&
      errors[0] < 1)
    return {type, errors[0], errors.size() == 2 ? errors[1] : 0};
  throw InputError(
      fmt::format("--tolerance {}: give f16, bf16, f32 or f64, a relative error below 1 and "
                  "perhaps an absolute one, such as f32=1e-5 or f16=1e-3,1e-4",
                  text));
}

SavedBuffer& buffer_named(const char* flag, const std::string& id, ReplayJob& job) {
  constexpr std::size_t kMostListed = 12;
  if (const auto found = std::ranges::find(job.buffers, id, &SavedBuffer::id);
      found != job.buffers.end())
    return *found;
  std::vector<std::string> ids;
  for (const SavedBuffer& buffer : job.buffers) ids.push_back(buffer.id);
  std::ranges::sort(ids, {}, [](const std::string& one) { return std::pair(one.size(), one); });
  ids.resize(std::min(ids.size(), kMostListed));
  throw InputError(
      fmt::format("{} {}: the snapshot has no such buffer; give the place of its parameter, "
                  "counting from 1, or its name: {}",
                  flag, id, fmt::join(ids, ", ")));
}

}  // namespace

std::vector<Trial> candidates_of(const Options& options, const SavedLaunch& saved) {
  Trial unchanged;
  unchanged.candidate.shape = saved.shape;
  unchanged.candidate.may_race = options.allows_races;
  Sweep sweep(unchanged);
  sweep.add(options.with, [](Trial& trial, const std::string& file) {
    return trial.candidate.code_label = file;
  });
  add_defines(sweep, options);
  sweep.add(options.entries, [](Trial& trial, const std::string& entry) {
    return trial.candidate.entry = with_values(entry, trial.defines);
  });
  add_parameters(sweep, options, saved);
  sweep.add(options.blocks, [&](Trial& trial, const std::string& text) {
    return "block " + format_shape(trial.candidate.shape.block = dimensions_in(
                                       "--block", text, trial, saved, &LaunchShape::block));
  });
  sweep.add(options.grids, [&](Trial& trial, const std::string& text) {
    return "grid " + format_shape(trial.candidate.shape.grid = dimensions_in(
                                      "--grid", text, trial, saved, &LaunchShape::grid));
  });
  sweep.add(options.shared, [&](Trial& trial, const std::string& text) {
    Names names = trial.defines;
    names.emplace("saved", std::to_string(saved.shape.shared_bytes));
    names.emplace("block", std::to_string(trial.candidate.shape.block.count()));
    const std::int64_t bytes = evaluate(text, names).value_or(-1);
    if (bytes < 0 || bytes > INT32_MAX)
      throw InputError(
          fmt::format("--shared {}: give a number of bytes, such as 4096 or 4*block", text));
    return fmt::format("shared {}",
                       trial.candidate.shape.shared_bytes = static_cast<std::uint32_t>(bytes));
  });
  return sweep.take();
}

void apply_standard(const Options& options, ReplayJob& job) {
  for (const std::string& given : options.tolerances) {
    const Tolerance tolerance = tolerance_in(given);
    if (std::ranges::count(job.tolerances, tolerance.type, &Tolerance::type) > 0)
      throw InputError(fmt::format("--tolerance {} is given twice", name_of(tolerance.type)));
    job.tolerances.push_back(tolerance);
  }
  for (const std::string& given : options.types) {
    const auto [id, name] = split_at_equals(given);
    const std::optional<NumberType> type = type_named(name);
    if (!type)
      throw InputError(
          fmt::format("--type {}: give a buffer and f16, bf16, f32, f64, i8, u8 and so on to u64, "
                      "such as 2=f16",
                      given));
    SavedBuffer& buffer = buffer_named("--type", id, job);
    std::tie(buffer.type, buffer.typed_by) = std::pair(*type, SavedBuffer::TypedBy::kUser);
  }
  for (const std::string& id : options.summed) buffer_named("--sum", id, job).is_summed = true;
  const auto keep_scalar = [&](const std::string& id) {
    return std::erase_if(job.other_scalars, [&](const Scalar& one) {
             return std::to_string(one.index + 1) == id;
           }) > 0;
  };
  for (const std::string& id : options.kept) {
    if (!keep_scalar(id)) buffer_named("--keep", id, job).is_kept = true;
  }
  // An edit's own number may stand for the saved one, such as a factor for a divisor.
  for (const std::string& given : options.parameters) keep_scalar(split_at_equals(given).first);
}

}  // namespace bwprobe::cli
