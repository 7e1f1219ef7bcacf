#include "bindings/dlpack.hpp"

#include <cstdint>
#include <string_view>

namespace fastconv {
namespace {

// The starts of DLTensor and of DLManagedTensorVersioned, and two codes, as in dlpack.h.
struct ExportedTensor {
  void* data;
  std::int32_t device[2];
  std::int32_t rank;
  std::uint8_t code;
  std::uint8_t bits;
};
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void* deleter;
  std::uint64_t flags;
  ExportedTensor tensor;
};
constexpr std::uint8_t kUnsignedCode = 1;
constexpr std::uint8_t kBfloatCode = 4;

// A capsule of an unknown layout is left for NumPy to refuse.
bool relabel_bfloat16(const pybind11::capsule& capsule) {
  const std::string_view name = capsule.name() == nullptr ? "" : capsule.name();
  ExportedTensor* tensor = name == "dltensor" ? capsule.get_pointer<ExportedTensor>() : nullptr;
  if (name == "dltensor_versioned" && capsule.get_pointer<VersionedTensor>()->major == 1) {
    tensor = &capsule.get_pointer<VersionedTensor>()->tensor;
  }
  if (tensor == nullptr || tensor->code != kBfloatCode || tensor->bits != 16) return false;
  tensor->code = kUnsignedCode;
  return true;
}

}  // namespace

void bind_dlpack(pybind11::module_& module) { module.def("relabel_bfloat16", relabel_bfloat16); }

}  // namespace fastconv
