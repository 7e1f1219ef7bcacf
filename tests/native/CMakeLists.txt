# What `make check-native` builds; checks.mk configures it once for each variant.
set(FASTCONV_SANITIZE "" CACHE STRING "The value of -fsanitize= for all but the kernels")
set(FASTCONV_SANITIZED_KERNELS "" CACHE STRING "The one instruction set that is instrumented too")

# The tiles of AVX-512, in whatever instructions the target has.
fastconv_add_kernels(wide 64 32)

add_library(native_checks OBJECT buffer.cpp conversions.cpp layer.cpp pool.cpp sums.cpp)
set(instrumented fastconv_portable native_checks ${FASTCONV_SANITIZED_KERNELS}_kernels)

foreach(name IN LISTS instruction_sets ITEMS wide)
  add_executable(check_${name} main.cpp)
  target_compile_definitions(check_${name} PRIVATE FASTCONV_TABLE=${name}_kernels)
  target_link_libraries(check_${name} PRIVATE
    native_checks fastconv_portable ${name}_kernels Threads::Threads)
  list(APPEND instrumented check_${name})
endforeach()

if(NOT FASTCONV_SANITIZE)
  return()
endif()

# Unrolled kernels take minutes to instrument. What is not under test need not be optimised at all.
foreach(name IN LISTS instruction_sets ITEMS wide)
  target_compile_definitions(${name}_kernels PRIVATE FASTCONV_QUICK_BUILD)
  if(name STREQUAL FASTCONV_SANITIZED_KERNELS)
    target_compile_options(${name}_kernels PRIVATE -O1)
  else()
    target_compile_options(${name}_kernels PRIVATE -O0)
  endif()
endforeach()
if(FASTCONV_PYTHON)
  target_compile_options(_fastconv PRIVATE -O0)
  list(APPEND instrumented _fastconv)
endif()

foreach(target IN LISTS instrumented)
  target_compile_options(${target} PRIVATE
    -g1 -fsanitize=${FASTCONV_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(${target} PRIVATE -fsanitize=${FASTCONV_SANITIZE})
endforeach()
