# The folders are fixed, not GNUInstallDirs', since bwprobe finds its parts by a relative path.
install(TARGETS bwprobe bwprobe_library EXPORT bwprobeTargets
  RUNTIME DESTINATION bin FILE_SET HEADERS DESTINATION include)
add_custom_target(bwprobe_parts)
foreach(part bwprobe_guest bwprobe_timeline bwprobe-addresses bwprobe-counters bwprobe-snapshot
             bwprobe-ceilings bwprobe-checks bwprobe-edits bwprobe-gallery bwprobe-pace bwprobe-trial)
  if(TARGET ${part})
    add_dependencies(bwprobe_parts ${part})
    install(TARGETS ${part} DESTINATION ${BWPROBE_PARTS})
  endif()
endforeach()
if(BWPROBE_CUDA12_PARTS)
  install(DIRECTORY ${BWPROBE_CUDA12_PARTS}/ DESTINATION ${BWPROBE_PARTS}/cuda12
    USE_SOURCE_PERMISSIONS PATTERN libbwprobe_guest.so EXCLUDE)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(bwprobeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT bwprobeTargets NAMESPACE bwprobe:: DESTINATION lib/cmake/bwprobe)
install(FILES cmake/bwprobeConfig.cmake cmake/bwprobeAddTest.cmake
              ${PROJECT_BINARY_DIR}/bwprobeConfigVersion.cmake DESTINATION lib/cmake/bwprobe)

install(FILES ${PROJECT_BINARY_DIR}/cli/bwprobe.1 DESTINATION share/man/man1)
install(FILES cli/shells/bwprobe.bash DESTINATION share/bash-completion/completions RENAME bwprobe)
install(FILES cli/shells/bwprobe.fish DESTINATION share/fish/vendor_completions.d)
# Debian's zsh looks in the second for what is under /usr, and every other in the first.
install(FILES cli/shells/bwprobe.zsh DESTINATION share/zsh/site-functions RENAME _bwprobe)
install(FILES cli/shells/bwprobe.zsh DESTINATION share/zsh/vendor-completions RENAME _bwprobe)
install(FILES LICENSE DESTINATION share/doc/bwprobe)
install(DIRECTORY schemas DESTINATION share/bwprobe)
