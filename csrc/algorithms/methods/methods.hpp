// The methods. Each file in this folder holds one, or several that differ in a parameter.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

extern const MethodEntry kChannelGemmEntry;
extern const MethodEntry kPixelGemmEntry;
extern const MethodEntry kChannelDotEntry;
extern const MethodEntry kGroupSlideEntry;
extern const MethodEntry kChannelSlideEntry;
extern const MethodEntry kPixelSlideEntry;
extern const MethodEntry kWinogradEntry;
extern const MethodEntry kCol2imEntry;

// These two have files of their own.
extern const GradientMethod* const kGemmGradient;
extern const GradientMethod* const kWinogradGradient;

}  // namespace fastconv
