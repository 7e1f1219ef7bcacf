// How col2im shares a batch among threads.
//   Parallel contraction  all threads work on one image, each owning bands or channels of dx
//   Per-image shards      as many images at a time as fit L3, each on one thread
#pragma once

#include <array>
#include <string_view>

#include "algorithms/method.hpp"

namespace fastconv {

inline constexpr std::string_view kContraction = "col2im_contraction";
inline constexpr std::string_view kShards = "col2im_shards";
inline constexpr std::array kCol2imStrategies = {kContraction, kShards};

// The strategy that is named, or else the better one.
Strategy col2im_strategy(const Scenario& scenario, std::string_view forced);

}  // namespace fastconv
