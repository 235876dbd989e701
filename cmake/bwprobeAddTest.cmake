# bwprobe_add_test(NAME name COMMAND program [argument...]
#                  [FAIL_ON note|warning|error] [IGNORE id[:kernel]...] [RANGE nvtx_name])
#
# Adds a test that diagnoses the command, and fails on a finding of the level FAIL_ON (by default
# `warning`) or worse, if the command fails, or if kernels that matter could not be checked. It is
# skipped where there is no GPU.
function(bwprobe_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;FAIL_ON;RANGE" "COMMAND;IGNORE")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "bwprobe_add_test: unexpected arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  # An empty IGNORE is a list that has nothing in it.
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES IGNORE)
  if(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "bwprobe_add_test: no value for ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "bwprobe_add_test: NAME and COMMAND are required")
  endif()
  if(NOT DEFINED arg_FAIL_ON)
    set(arg_FAIL_ON warning)
  elseif(NOT arg_FAIL_ON MATCHES "^(note|warning|error)$")
    message(FATAL_ERROR "bwprobe_add_test: FAIL_ON is note, warning or error, not ${arg_FAIL_ON}")
  endif()

  set(options --fail-on ${arg_FAIL_ON})
  foreach(finding IN LISTS arg_IGNORE)
    list(APPEND options --ignore "${finding}")
  endforeach()
  if(DEFINED arg_RANGE)
    list(APPEND options --range "${arg_RANGE}")
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(arg_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()

  add_test(NAME "${arg_NAME}" COMMAND bwprobe::bwprobe diagnose ${options} -- ${arg_COMMAND})
  # Tests that shared the GPU would spoil each other's timings.
  set_tests_properties("${arg_NAME}" PROPERTIES
    RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "bwprobe: error: no GPU:")
endfunction()
