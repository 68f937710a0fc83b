#pragma once

#include <stdexcept>
#include <string>

namespace hypee {

// For loading. Nothing in the core itself throws.
inline void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

}  // namespace hypee
