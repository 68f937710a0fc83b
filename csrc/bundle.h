// The one reader of .hypee bundles. docs/bundle.md describes the format.
#pragma once

#include <cstddef>
#include <string_view>

#include "model.h"

namespace hypee {

inline constexpr std::size_t kFormatVersion = 3;

// Checks and reads a bundle. The model keeps no pointer into `bytes`. Throws
// std::invalid_argument, with a message that reads well after the file's name.
Model read_bundle(std::string_view bytes);

}  // namespace hypee
