#include "probe/cuda/line_table.h"

#include "capture/library_code.h"
#include "probe/cuda/linked_code.h"

namespace bwprobe::probe {
namespace {

enum Opcode : std::uint8_t {
  kExtended = 0,
  kCopy = 1,
  kAdvanceAddress = 2,
  kAdvanceLine = 3,
  kSetFile = 4,
  kConstantAdvance = 8,
  kFixedAdvance = 9,
};
enum ExtendedOpcode : std::uint8_t { kEndSequence = 1, kSetAddress = 2, kInlinedCall = 0x90 };

// Past the end it gives zeros.
struct Cursor {
  std::string_view rest;

  std::string_view take(std::uint64_t count) {
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  }
  template <class Value>
  Value fixed() {
    Value value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  // A negative one wraps, so that adding it subtracts.
  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      return is_signed && (byte & 0x40) != 0 ? value | ~std::uint64_t{0} << (shift + 7) : value;
    }
    return value;
  }
  std::string_view text() {
    const std::string_view found = take(rest.find('\0'));
    take(1);
    return found;
  }
};

struct Header {
  explicit Header(Cursor fields) : address_unit(fields.fixed<std::uint8_t>()) {
    fields.take(1);
    line_base = static_cast<std::uint64_t>(std::int64_t{fields.fixed<std::int8_t>()});
    line_range = std::max<std::uint8_t>(fields.fixed<std::uint8_t>(), 1);
    first_special = std::max<std::uint8_t>(fields.fixed<std::uint8_t>(), 1);
    operands = fields.take(first_special - 1U);
    std::vector<std::string_view> directories = {""};
    for (auto name = fields.text(); !name.empty(); name = fields.text())
      directories.push_back(name);
    for (auto name = fields.text(); !name.empty(); name = fields.text()) {
      const std::uint64_t directory = fields.leb128();
      fields.leb128();  // When it was changed.
      fields.leb128();  // Its size.
      const bool is_below = directory > 0 && directory < directories.size() && name[0] != '/';
      files.push_back(is_below ? std::string(directories[directory]).append("/").append(name)
                               : std::string(name));
    }
  }

  std::uint64_t address_unit;
  std::uint64_t line_base;
  std::uint8_t line_range;
  std::uint8_t first_special;
  std::string_view operands;  // Their number, for each standard opcode.
  std::vector<std::string> files = {""};
};

// Each function's code is a section that begins at address 0, so only the relocations tell whose a
// sequence is. Gives their offsets in the table, with the offsets that they stand for in the code.
std::map<std::uint64_t, std::uint64_t> relocations_to(
    std::string_view cubin, const std::vector<Symbol>& symbols,
    const std::vector<LinkedFunction>& functions) {
  std::map<std::uint64_t, std::uint64_t> found;
  for (const Relocation& one : relocations_of(cubin, ".debug_line")) {
    if (one.symbol >= symbols.size()) continue;
    const auto named =
        std::ranges::find(functions, symbols[one.symbol].name, &LinkedFunction::name);
    if (named != functions.end()) found[one.offset] = named->offset + one.addend;
  }
  return found;
}

// The compiler's, such as for pow, have no lines, and are known by their names.
std::map<std::uint64_t, CodePlace> subroutines_of(const std::vector<Symbol>& symbols,
                                                  const std::vector<LinkedFunction>& functions) {
  std::map<std::uint64_t, CodePlace> places;
  for (const LinkedFunction& function : functions) {
    if (function.offset > 0) places[function.offset].location.function = function.name;
    const auto own = std::ranges::find(symbols, function.name, &Symbol::name);
    for (const Symbol& symbol : symbols) {
      if (own != symbols.end() && symbol.section == own->section && symbol.offset > 0)
        places[function.offset + symbol.offset].location.function =
            symbol.name.substr(symbol.name.rfind('$') + 1);
    }
  }
  return places;
}

// DWARF's state machine, for the rows of one sequence.
struct Sequence {
  void add_row(const Header& header, std::map<std::uint64_t, CodePlace>& places) {
    if (!is_wanted) return;
    CodePlace row{.location = {file < header.files.size() ? header.files[file] : "",
                               static_cast<std::uint32_t>(line)}};
    if (caller > 0 && caller <= rows.size() && !is_library_source(rows[caller - 1].location.file)) {
      const CodePlace& outer = rows[caller - 1];
      if (is_library_source(row.location.file)) {
        row = outer;
        if (row.location.function.empty()) row.location.function = function;
      } else {
        row.caller = {outer.location.file, outer.location.line};
      }
    }
    // Line 0 is code that the compiler made up, which counts for the line before it.
    if (row.location.has_line()) places[address] = row;
    // So does code for which ptxas (13.0) forgot to change the file.
    if (caller > 0 && files.try_emplace(function, file).first->second != file)
      places.erase(address);
    rows.push_back(std::move(row));
  }

  bool is_wanted = false;
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
  std::uint64_t caller = 0;   // The row, from 1, where this code was inlined; 0 for none.
  std::string_view function;  // The one that was inlined there.
  std::map<std::string_view, std::uint64_t> files;  // Of such functions.
  std::vector<CodePlace> rows;
};

void run_standard(std::uint8_t opcode, const Header& header, Cursor& program, Sequence& state) {
  if (opcode == kAdvanceAddress) {
    state.address += header.address_unit * program.leb128();
  } else if (opcode == kAdvanceLine) {
    state.line += program.leb128(true);
  } else if (opcode == kSetFile) {
    state.file = program.leb128();
  } else if (opcode == kConstantAdvance) {
    state.address += header.address_unit * ((255U - header.first_special) / header.line_range);
  } else if (opcode == kFixedAdvance) {
    state.address += program.fixed<std::uint16_t>();
  } else if (opcode <= header.operands.size()) {
    for (char left = header.operands[opcode - 1]; left > 0; --left) program.leb128();
  }
}

}  // namespace

LineTable::LineTable(std::string_view cubin, std::string_view function) {
  const std::vector<Symbol> symbols = symbols_of(cubin);
  const std::vector<LinkedFunction> functions = linked_functions(cubin, function);
  places_ = subroutines_of(symbols, functions);
  const std::string_view table = section_of(cubin, ".debug_line");
  if (table.empty()) return;
  const std::string_view names = section_of(cubin, ".debug_str");
  const auto relocations = relocations_to(cubin, symbols, functions);
  for (Cursor units{table}; !units.rest.empty();) {
    Cursor program{units.take(units.fixed<std::uint32_t>())};
    // Later versions have other headers.
    if (program.fixed<std::uint16_t>() > 3) continue;
    const Header header(Cursor{program.take(program.fixed<std::uint32_t>())});
    Sequence state;
    while (!program.rest.empty()) {
      const auto opcode = program.fixed<std::uint8_t>();
      if (opcode >= header.first_special) {
        const unsigned step = opcode - header.first_special;
        state.address += header.address_unit * (step / header.line_range);
        state.line += header.line_base + step % header.line_range;
        state.add_row(header, places_);
      } else if (opcode == kCopy) {
        state.add_row(header, places_);
      } else if (opcode != kExtended) {
        run_standard(opcode, header, program, state);
      } else {
        Cursor operands{program.take(program.leb128())};
        const auto extended = operands.fixed<std::uint8_t>();
        if (extended == kEndSequence) state = {};
        if (extended == kInlinedCall) {
          state.caller = operands.leb128();
          Cursor name{names};
          name.take(operands.leb128());
          state.function = name.text();
        }
        if (extended != kSetAddress) continue;
        const auto relocation = relocations.find(operands.rest.data() - table.data());
        state.is_wanted = relocation != relocations.end();
        if (state.is_wanted) state.address = operands.fixed<std::uint64_t>() + relocation->second;
      }
    }
  }
}

Location LineTable::at(std::uint64_t offset) const {
  const auto next = places_.upper_bound(offset);
  if (next == places_.begin()) return {};
  const Location& location = std::prev(next)->second.location;
  return {location.file, location.line};
}

std::vector<CodePlace> LineTable::places() const {
  std::vector<CodePlace> all;
  for (const auto& [offset, place] : places_)
    all.push_back({static_cast<std::uint32_t>(offset / kOpBytes), place.location, place.caller});
  return all;
}

}  // namespace bwprobe::probe
