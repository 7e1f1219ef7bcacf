include(${PROJECT_SOURCE_DIR}/third_party/benchmark.cmake)

file(GLOB benchmark_sources CONFIGURE_DEPENDS *.cpp)
add_executable(fastconv_benchmarks ${benchmark_sources})
target_link_libraries(fastconv_benchmarks PRIVATE fastconv_core benchmark::benchmark_main)
