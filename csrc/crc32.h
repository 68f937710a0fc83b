// zlib's CRC-32, eight bytes a step: it runs over the whole bundle at every start.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace hypee {

inline constexpr auto kCrcTables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320u : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

// Continues `crc`, the checksum of the bytes that came before.
inline std::uint32_t crc32(std::string_view text, std::uint32_t crc = 0) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  std::size_t left = text.size();
  crc = ~crc;
  for (; left >= 8; left -= 8, bytes += 8) {
    std::uint32_t next = 0;
    for (int i = 0; i < 8; ++i) {
      next ^= kCrcTables[7 - i][bytes[i] ^ (i < 4 ? (crc >> 8 * i) & 0xFF : 0)];
    }
    crc = next;
  }
  for (; left > 0; --left, ++bytes) crc = (crc >> 8) ^ kCrcTables[0][(crc ^ *bytes) & 0xFF];
  return ~crc;
}

}  // namespace hypee
