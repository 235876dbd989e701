# Leaves the command unoptimized. What runs inside the user's program is built as ever.
set(unity_targets bwprobe bwprobe_analyzers bwprobe_capture bwprobe_launcher bwprobe_text)
foreach(target ${unity_targets} bwprobe_reports)
  target_compile_options(${target} PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endforeach()

# Most of a small file's time goes on templates that it shares with its neighbours, so each folder
# of these is compiled as one file. The private names in such a folder must differ.
foreach(target ${unity_targets})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP DISABLE_PRECOMPILE_HEADERS ON)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endforeach()
