// The methods. Each file in this folder holds one, or two that differ in a parameter.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

const Method& channel_gemm();
const Method& pixel_gemm();
const Method& channel_slide();
const Method& pixel_slide();
const Method& winograd();
const Method& col2im();

const GradientMethod& gemm_gradient();
const GradientMethod& channel_slide_gradient();
const GradientMethod& pixel_slide_gradient();
const GradientMethod& winograd_gradient();

}  // namespace fastconv
