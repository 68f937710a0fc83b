// Enumerations by name.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hypee {

// `names` follows the order of the enumerators. Throws std::invalid_argument for any other name.
template <class Enum, std::size_t count>
Enum parse_choice(const char* what, std::string_view name,
                  const std::array<std::string_view, count>& names) {
  std::string listed;
  for (std::size_t i = 0; i < count; ++i) {
    if (name == names[i]) return static_cast<Enum>(i);
    listed += (i ? ", " : "") + std::string(names[i]);
  }
  throw std::invalid_argument("unknown " + std::string(what) + " '" + std::string(name) +
                              "'; choose from " + listed);
}

}  // namespace hypee
