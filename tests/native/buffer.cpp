#include "buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>

#include "checks.hpp"

namespace fastconv::testing {
namespace {

// Calls `visit` with the elements under their own type; the half types come as their bits.
template <typename Visit>
void with_elements(const Buffer& buffer, DataType type, const Visit& visit) {
  if (type == DataType::kFloat32) return visit(buffer.as<float>());
  if (type == DataType::kFloat64) return visit(buffer.as<double>());
  if (type == DataType::kInt32) return visit(buffer.as<std::int32_t>());
  if (type == DataType::kInt64) return visit(buffer.as<std::int64_t>());
  visit(buffer.as<std::uint16_t>());
}

}  // namespace

double half_value(DataType type, std::uint16_t bits) {
  const int fraction_bits = type == DataType::kFloat16 ? 10 : 7;
  const int top_exponent = 0x7FFF >> fraction_bits;
  const int exponent = (bits & 0x7FFF) >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const double sign = (bits & 0x8000) != 0 ? -1 : 1;
  if (exponent == top_exponent) return fraction == 0 ? sign * INFINITY : NAN;
  const int significand = fraction + (exponent > 0 ? 1 << fraction_bits : 0);
  return sign * std::ldexp(significand, std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
}

Buffer::Buffer(DataType type, Index elements) : type_(type), elements_(elements) {
  const Index page = sysconf(_SC_PAGESIZE);
  const Index bytes = elements * element_bytes(type);
  mapped_bytes_ = round_up(bytes, page) + page;
  void* mapping =
      mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  expect(mapping != MAP_FAILED, "a buffer can be mapped");
  mapping_ = static_cast<std::byte*>(mapping);
  data_ = mapping_ + mapped_bytes_ - page - bytes;
  expect(mprotect(data_ + bytes, page, PROT_NONE) == 0, "a guard page can be protected");
  std::memset(data_, 0xFF, bytes);
}

Buffer::~Buffer() { munmap(mapping_, mapped_bytes_); }

void Buffer::assign(const std::vector<int>& values) {
  const int one = type_ == DataType::kFloat16 ? 0x3C00 : 0x3F80;
  with_elements(*this, type_, [&]<typename T>(T* element) {
    for (const int value : values) {
      *element++ =
          static_cast<T>(sizeof(T) > 2 ? value : value * value * one + (value < 0) * 0x8000);
    }
  });
}

std::vector<double> Buffer::values() const {
  std::vector<double> values(elements_);
  with_elements(*this, type_, [&]<typename T>(const T* element) {
    for (double& value : values) {
      value = sizeof(T) > 2 ? static_cast<double>(*element)
                            : half_value(type_, static_cast<std::uint16_t>(*element));
      ++element;
    }
  });
  return values;
}

}  // namespace fastconv::testing
