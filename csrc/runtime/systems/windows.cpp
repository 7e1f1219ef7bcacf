#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <algorithm>
#include <limits>
#include <new>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/affinity.hpp"
#include "runtime/system.hpp"

namespace fastconv {
namespace {

std::wstring from_utf8(const char* text) {
  std::wstring wide(MultiByteToWideChar(CP_UTF8, 0, text, -1, nullptr, 0), L'\0');
  MultiByteToWideChar(CP_UTF8, 0, text, -1, wide.data(), static_cast<int>(wide.size()));
  return wide;
}

void* exported_by(HMODULE library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(library, name));
}

// The loaded libraries that this one's import table names.
std::vector<HMODULE> libraries_needed_by(HMODULE library) {
  const auto* image = reinterpret_cast<const char*>(library);
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      image + reinterpret_cast<const IMAGE_DOS_HEADER*>(image)->e_lfanew);
  const DWORD table =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  std::vector<HMODULE> needed;
  if (table == 0) return needed;
  const auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(image + table);
  for (; entry->Name != 0; ++entry) {
    if (const HMODULE found = GetModuleHandleA(image + entry->Name)) needed.push_back(found);
  }
  return needed;
}

}  // namespace

// Windows numbers the CPUs within groups of up to 64, and these are of the process's own group.
std::vector<int> allowed_cpus() {
  DWORD_PTR allowed = 0, all = 0;
  if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all)) return {};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < std::numeric_limits<DWORD_PTR>::digits; ++cpu) {
    if ((allowed >> cpu & 1) != 0) cpus.push_back(cpu);
  }
  return cpus;
}

std::optional<Index> data_cache_bytes(int level) {
  using Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<Record> records(bytes / sizeof(Record));
  if (!GetLogicalProcessorInformation(records.data(), &bytes)) return std::nullopt;
  const std::vector<int> cpus = allowed_cpus();
  const int cpu = cpus.empty() ? 0 : cpus.front();
  for (const Record& record : records) {
    if (record.Relationship == RelationCache && (record.ProcessorMask >> cpu & 1) != 0 &&
        record.Cache.Level == level && record.Cache.Size > 0 &&
        (record.Cache.Type == CacheData || record.Cache.Type == CacheUnified)) {
      return record.Cache.Size;
    }
  }
  return std::nullopt;
}

// The pages count against the commit limit at once, but take no memory until they are touched.
// Windows refuses a size of 0.
Pages::Pages(Index bytes) : mapped_bytes_(std::max<Index>(bytes, 1)) {
  mapping_ = VirtualAlloc(nullptr, mapped_bytes_, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (mapping_ == nullptr) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(mapping_);
}

Pages::~Pages() { VirtualFree(mapping_, 0, MEM_RELEASE); }

// Large pages need a privilege, and cannot be asked for once memory is mapped.
void prefer_huge_pages(std::byte*, Index) {}

// Windows handles Ctrl-C on a new thread, so there are no signals to block.
void start_background_thread(std::function<void()> body) { std::thread(std::move(body)).detach(); }

void name_this_thread(const char* name) {
  // Windows Server 2016 has this function, but not in the library that it would be linked from.
  const auto describe = reinterpret_cast<HRESULT(WINAPI*)(HANDLE, PCWSTR)>(
      exported_by(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription"));
  // Nothing is allocated, since the thread has nobody to throw to.
  wchar_t wide[16] = {};
  MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, std::size(wide) - 1);
  if (describe != nullptr) describe(GetCurrentThread(), wide);
}

// Windows has no fork, and only a forked child counts its threads.
int threads_in_process() { return 0; }
void call_in_forked_child(void (*)()) noexcept {}

// Breadth first, as dlsym searches. GetProcAddress looks in one library alone.
void* function_used_by(const std::string& path, const char* name) {
  const HMODULE first = GetModuleHandleW(from_utf8(path.c_str()).c_str());
  if (first == nullptr) return nullptr;
  std::vector<HMODULE> libraries = {first};
  for (std::size_t next = 0; next < libraries.size(); ++next) {
    if (void* const function = exported_by(libraries[next], name)) return function;
    for (const HMODULE needed : libraries_needed_by(libraries[next])) {
      if (std::ranges::find(libraries, needed) == libraries.end()) libraries.push_back(needed);
    }
  }
  return nullptr;
}

}  // namespace fastconv
