cmake_minimum_required(VERSION 3.20...3.31)
project(fastconv LANGUAGES CXX)

# The kernels use the vector extensions of GCC and Clang, and their options. On Windows, GCC does
# not align the stack for the AVX registers that it spills, so its code would crash.
if(MSVC OR (WIN32 AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} cannot build fastconv, which needs Clang on Windows. "
    "Unset CXX and run `pip install .`, which fetches the Clang in the ziglang package.")
endif()

option(FASTCONV_PYTHON "Build the Python extension" ON)
option(FASTCONV_BENCHMARKS "Build the Google Benchmark programs in bench/native" OFF)
option(FASTCONV_NATIVE_TESTS "Build the test programs in tests/native" OFF)
option(FASTCONV_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Link-time optimisation could move wide instructions into code that every CPU runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${FASTCONV_WERROR}>:-Werror>)
# GCC would spend a sixth of its time collecting its own garbage. This lets it grow to 0.5 GB first.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>")
include_directories(csrc)

# Compiles the kernels for one instruction set, into objects that export <name>_kernels.
# They are unrolled and vectorised by hand, so -O3 would only add code. Integers wrap, as NumPy's do.
function(fastconv_add_kernels name vector_bytes vector_registers)
  set(kernels ${PROJECT_SOURCE_DIR}/csrc/kernels)
  add_library(${name}_kernels OBJECT
    ${kernels}/table.cpp ${kernels}/fft/table.cpp ${kernels}/sweep/table.cpp
    ${kernels}/winograd/table.cpp ${kernels}/stencil/table.cpp ${kernels}/selection/table.cpp)
  target_compile_options(${name}_kernels PRIVATE
    -O2 -fwrapv -ffp-contract=off -fno-exceptions -fno-tree-vectorize -Wno-psabi ${ARGN}
    # A constant hoisted out of the loops takes a register from the tile, whose sums then spill.
    $<$<CXX_COMPILER_ID:GNU>:-fno-move-loop-invariants>
    # These analyses find nothing in loops that are tuned by hand.
    "$<$<CXX_COMPILER_ID:GNU>:-fno-ipa-modref;-fno-ipa-icf>")
  target_compile_definitions(${name}_kernels PRIVATE FASTCONV_TABLE=${name}_kernels
    FASTCONV_FFT_TABLE=${name}_fft_kernels FASTCONV_SWEEP_TABLE=${name}_sweep_kernels
    FASTCONV_WINOGRAD_TABLE=${name}_winograd_kernels
    FASTCONV_STENCIL_TABLE=${name}_stencil_kernels
    FASTCONV_SELECTION_TABLE=${name}_selection_kernels
    FASTCONV_VECTOR_BYTES=${vector_bytes} FASTCONV_VECTOR_REGISTERS=${vector_registers})
endfunction()

# The compiler is asked for its target, since each system has other names for the same processor,
# and a cross build's host has nothing to do with it.
list(LENGTH CMAKE_OSX_ARCHITECTURES architectures)
if(architectures GREATER 1)
  message(FATAL_ERROR "Each architecture has its own kernels, so build one at a time: "
    "set ARCHFLAGS to '-arch arm64' or '-arch x86_64'. delocate-merge can join the two wheels.")
endif()
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" FASTCONV_TARGET_X86_64)
check_cxx_symbol_exists(__aarch64__ "" FASTCONV_TARGET_AARCH64)

# Few CPUs need the baseline, so it goes without the slowest of GCC's analyses. They take a sixth of
# the time, and gain 1% on layers.
fastconv_add_kernels(baseline 16 16
  "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-vrp;-fno-tree-pta;-fno-tree-pre;-fno-gcse>")
set(instruction_sets baseline)
if(FASTCONV_TARGET_X86_64)
  set(avx2_flags -mavx2 -mfma -mf16c -mtune=haswell)
  fastconv_add_kernels(avx2 32 16 ${avx2_flags})
  fastconv_add_kernels(avx512 64 32 ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  list(APPEND instruction_sets avx2 avx512)
elseif(FASTCONV_TARGET_AARCH64)
  # On Arm, GCC moves loads ahead before it has allocated the registers, and the sums then spill.
  fastconv_add_kernels(neon 16 32 $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  list(APPEND instruction_sets neon)
endif()

if(WIN32)
  set(system_sources windows.cpp unmoved_threads.cpp)
elseif(APPLE)
  set(system_sources posix.cpp macos.cpp unmoved_threads.cpp)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(system_sources posix.cpp linux.cpp linux_affinity.cpp)
else()
  set(system_sources posix.cpp other_unix.cpp unmoved_threads.cpp)
endif()
list(TRANSFORM system_sources PREPEND csrc/runtime/systems/)
file(GLOB runtime_sources CONFIGURE_DEPENDS csrc/runtime/*.cpp)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  csrc/core/*.cpp csrc/algorithms/*.cpp csrc/planner/*.cpp csrc/operation/*.cpp
  csrc/sweep/*.cpp csrc/selection/*.cpp)
# Apart from the kernels, so that a test program need compile only the set that it runs.
add_library(fastconv_portable OBJECT ${core_sources} ${runtime_sources} ${system_sources})
# Reading the headers is most of each file's time. The kernels never join such a batch, since an
# inline function of theirs could be shared with code that every CPU runs.
set_target_properties(fastconv_portable PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# The systems' headers define macros of their own.
set_source_files_properties(${system_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(fastconv_portable PRIVATE -O2)
# Objects, since an archive would need an archiver for the target.
add_library(fastconv_core OBJECT csrc/kernels/dispatch.cpp)
target_sources(fastconv_core INTERFACE $<TARGET_OBJECTS:fastconv_portable>)
foreach(name IN LISTS instruction_sets)
  target_sources(fastconv_core INTERFACE $<TARGET_OBJECTS:${name}_kernels>)
endforeach()
find_package(Threads REQUIRED)
target_link_libraries(fastconv_portable PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(fastconv_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

if(FASTCONV_PYTHON)
  if(NOT CMAKE_CROSSCOMPILING)
    set(interpreter Interpreter)
  endif()
  find_package(Python REQUIRED COMPONENTS ${interpreter} Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
  pybind11_add_module(_fastconv NO_EXTRAS ${binding_sources})
  target_link_libraries(_fastconv PRIVATE fastconv_core)
  # Reading pybind11's headers is most of each file's time, so they are compiled as one.
  set_target_properties(_fastconv PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(_fastconv PRIVATE -O2)
  install(TARGETS _fastconv LIBRARY DESTINATION fastconv)
  install(FILES src/fastconv.pth src/_fastconv_hook.py DESTINATION .)
endif()

if(FASTCONV_BENCHMARKS)
  add_subdirectory(bench/native)
endif()

if(FASTCONV_NATIVE_TESTS)
  add_subdirectory(tests/native)
endif()
