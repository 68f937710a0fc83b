#include "model.h"

#include "crc32.h"

namespace hypee {

Size checksum_of(const Image& image) {
  const auto* bytes = reinterpret_cast<const char*>(&image);
  const auto* first = reinterpret_cast<const char*>(&image.model);
  return crc32({first, static_cast<std::size_t>(bytes + image.size - first)});
}

}  // namespace hypee
