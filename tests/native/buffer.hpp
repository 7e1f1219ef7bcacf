// Arrays of any data type, read and written without the kernels' help.
#pragma once

#include <vector>

#include "core/tensor.hpp"

namespace fastconv::testing {

// The value of a float16 or a bfloat16, by its definition.
double half_value(DataType type, std::uint16_t bits);

// It ends at a page that may not be touched, and starts out as NaN, or -1 for integers.
class Buffer {
 public:
  Buffer(DataType type, Index elements);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  // The values must be exact in the type, and for a half type 0, 1 or -1.
  void assign(const std::vector<int>& values);
  std::vector<double> values() const;

  std::byte* data() const { return data_; }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  Tensor view(Tensor layout) const {
    layout.memory = data_;
    layout.type = type_;
    return layout;
  }

 private:
  DataType type_;
  Index elements_;
  Index mapped_bytes_;
  std::byte* mapping_;
  std::byte* data_;
};

}  // namespace fastconv::testing
