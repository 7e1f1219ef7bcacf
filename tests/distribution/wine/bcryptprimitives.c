// Extensions written in Rust, such as safetensors, need this library of Windows. Debian 12's Wine 8.0
// lacks it, so windows.sh builds its one function on an older source of random bytes.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T bytes) {
  return RtlGenRandom(data, (ULONG)bytes);
}
