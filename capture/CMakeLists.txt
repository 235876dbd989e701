add_library(bwprobe_capture STATIC
  capture.cpp capture_file.cpp files.cpp limits.cpp normalize.cpp record_reader.cpp
  snapshot_file.cpp)
target_link_libraries(bwprobe_capture PUBLIC fmt::fmt PRIVATE Threads::Threads Zstd::Zstd)
