# A toolchain file: the Clang and the C++ library in the ziglang package, which pip can fetch.
# FASTCONV_ZIG_TARGET names the target, in Zig's terms. On Windows it may be left out.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES Python_EXECUTABLE FASTCONV_ZIG_TARGET)

function(fastconv_ask_python answer module expression)
  execute_process(COMMAND "${Python_EXECUTABLE}" -X utf8 -c "import ${module}; print(${expression})"
    OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF8
    COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

# Without a target, Zig would use every instruction of the CPU that builds.
if(NOT FASTCONV_ZIG_TARGET)
  fastconv_ask_python(platform sysconfig "sysconfig.get_platform()")
  if(platform STREQUAL "win-amd64")
    set(FASTCONV_ZIG_TARGET x86_64-windows-gnu)
  elseif(platform STREQUAL "win-arm64")
    set(FASTCONV_ZIG_TARGET aarch64-windows-gnu)
  else()
    message(FATAL_ERROR "fastconv needs a 64-bit Python, and this one is for ${platform}")
  endif()
endif()

fastconv_ask_python(zig_folder ziglang "ziglang.__path__[0]")
find_program(FASTCONV_ZIG zig PATHS "${zig_folder}" NO_DEFAULT_PATH REQUIRED)
set(CMAKE_CXX_COMPILER "${FASTCONV_ZIG}" c++ --target=${FASTCONV_ZIG_TARGET})

# Zig compiles its C++ library anew for each mix of these options, which takes minutes, so CMake's
# trial programs get the same as the extension. Without -s it adds debugging information.
string(APPEND CMAKE_CXX_FLAGS_INIT " -O2 -s -fPIC")
set(CMAKE_TRY_COMPILE_CONFIGURATION Release)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF) # Zig's linker does not know the option.
if(FASTCONV_ZIG_TARGET MATCHES macos)
  # Zig takes CMake's -bundle for a program, and crashes. Python loads a shared library as well.
  string(APPEND CMAKE_MODULE_LINKER_FLAGS_INIT " -shared")
endif()
