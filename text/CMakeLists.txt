add_library(bwprobe_text STATIC demangle.cpp names.cpp units.cpp)
target_link_libraries(bwprobe_text PUBLIC fmt::fmt)
# For demangle.cpp. In this order, only the demangler is linked statically.
target_link_libraries(bwprobe_text PRIVATE stdc++ supc++)
