// The half types' conversions, which differ between instruction sets, on every value.
#include <cmath>

#include "buffer.hpp"
#include "checks.hpp"
#include "layer.hpp"
#include "operation/operation.hpp"

namespace fastconv::testing {
namespace {

constexpr Index kHalfValues = 1 << 16;

// Converts by convolving with 1.
std::vector<double> convert(const KernelTable& table, const Buffer& source, DataType type) {
  Convolution convolution =
      Layer{.name = "identity", .width = kHalfValues, .kernel = 1, .batch = 1}.convolution(
          Pass::kForward, true);
  convolution.type = type;
  const Problem problem = convolution.problem();
  Buffer one(type, 1);
  one.assign({1});
  const Buffer result(type, kHalfValues);
  Operation(problem, {&table, {}, 1})
      .run({source.view(problem.forward.input), one.view(problem.forward.filter),
            result.view(problem.forward.output)});
  return result.values();
}

bool same(double first, double second) {
  return first == second || (std::isnan(first) && std::isnan(second));
}

void check_widening(const KernelTable& table, DataType type) {
  const Buffer halves(type, kHalfValues);
  for (int bits = 0; bits < kHalfValues; ++bits) halves.as<std::uint16_t>()[bits] = bits;
  expect(std::ranges::equal(convert(table, halves, DataType::kFloat32), halves.values(), same),
         "every half value widens exactly");
}

void check_rounding(const KernelTable& table, DataType type) {
  const Buffer ties(DataType::kFloat32, kHalfValues);
  std::vector<double> even(kHalfValues);
  for (int bits = 0; bits < kHalfValues; ++bits) {
    const double tie = (half_value(type, bits) + half_value(type, bits + 1)) / 2;
    ties.as<float>()[bits] = static_cast<float>(tie);
    even[bits] = std::isfinite(tie) ? half_value(type, bits + bits % 2) : tie;
  }
  expect(std::ranges::equal(convert(table, ties, type), even, same), "every tie rounds to even");
}

}  // namespace

void check_conversions(const KernelTable& table) {
  for (const DataType type : {DataType::kFloat16, DataType::kBfloat16}) {
    check_widening(table, type);
    check_rounding(table, type);
  }
}

}  // namespace fastconv::testing
