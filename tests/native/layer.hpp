// Test layers of two or three axes, with data and the plain sum of each pass.
#pragma once

#include <vector>

#include "operation/convolution.hpp"

namespace fastconv::testing {

// Channels are per group. The padding is half the kernel's span.
struct Layer {
  const char* name;
  Index depth = 0;  // Only a layer of three axes has one.
  Index height = 1;
  Index width = 1;
  Index inputs = 1;
  Index outputs = 1;
  Index groups = 1;
  Index kernel = 3;
  Index stride = 1;
  Index dilation = 1;
  Index batch = 2;

  Convolution convolution(Pass pass, bool channels_last) const;
};

// The three tensors in memory order: operands of 0, 1 and -1, and the result of the pass.
struct Example {
  explicit Example(const Convolution& described);

  Convolution convolution;
  std::vector<int> input;
  std::vector<int> filter;
  std::vector<int> output;
  std::vector<int> bias;  // Only a forward pass has one.
};

}  // namespace fastconv::testing
