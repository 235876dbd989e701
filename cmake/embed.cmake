# cmake -DNAME=symbol -DINPUT=file -DOUTPUT=file.cpp -P embed.cmake
# Defines `std::string_view bwprobe::embedded::NAME()`, which gives INPUT's bytes.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace bwprobe::embedded {
std::string_view ${NAME}() {
  alignas(16) static const char bytes[] = \"${bytes}\";
  return {bytes, sizeof bytes - 1};
}
}
")
