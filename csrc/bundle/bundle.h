// The one reader of .hypee bundles. docs/bundle.md describes the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model.h"

namespace hypee {

inline constexpr std::size_t kFormatVersion = 5;

// Where a file's header ends. Its first nine bytes are enough to refuse most that are no bundle.
std::size_t header_end(std::string_view start, std::uint64_t file_size);

class Bundle {
 public:
  // Keeps no pointer into `bytes`. Throws std::invalid_argument, with a message that reads well
  // after the file's name.
  explicit Bundle(std::string_view bytes);

  const Image& image() const { return *reinterpret_cast<const Image*>(image_.data()); }
  const Model& model() const { return image().model; }

  std::string manifest;  // JSON, for the fields that only tools read

 private:
  std::vector<std::uint64_t> image_;
};

}  // namespace hypee
