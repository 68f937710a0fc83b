#include "tensor_file.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "crc32.h"
#include "require.h"

namespace hypee {
namespace {

using nlohmann::json;

constexpr std::size_t kLengthBytes = 8, kLargestHeader = 16 << 20;
constexpr int kDeepestJson = 32;

}  // namespace

json parse_json(std::string_view text) {
  const auto limit_depth = [](int depth, json::parse_event_t, json&) {
    if (depth > kDeepestJson) throw std::invalid_argument("damaged: its JSON is nested too deeply");
    return true;
  };
  json parsed = json::parse(text, limit_depth, /*allow_exceptions=*/false);
  require(parsed.is_object(), "damaged: its header is not valid JSON");
  return parsed;
}

std::size_t read_size(const json& value, const std::string& name, std::size_t least,
                      std::size_t most) {
  require(value.is_number_unsigned() && value.get<std::uint64_t>() >= least &&
              value.get<std::uint64_t>() <= most,
          name + " must be a whole number from " + std::to_string(least) + " to " +
              std::to_string(most));
  return value.get<std::size_t>();
}

TensorFile::TensorFile(std::string_view bytes) : bytes_(bytes) {
  require(!bytes.empty(), "the file is empty");
  require(bytes.size() > kLengthBytes && bytes[kLengthBytes] == '{', "not a hypee bundle");
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < kLengthBytes; ++i) {
    length |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
  }
  require(length <= kLargestHeader, "not a hypee bundle");
  require(length <= bytes.size() - kLengthBytes, "damaged: it is cut off within its header");
  data_offset_ = kLengthBytes + static_cast<std::size_t>(length);
  header_ = parse_json(bytes.substr(kLengthBytes, data_offset_ - kLengthBytes));
}

std::string TensorFile::metadata(const std::string& key) const {
  const auto entries = header_.find("__metadata__");
  return entries == header_.end() ? "" : entries->value(key, "");
}

void TensorFile::verify_checksum() const {
  constexpr std::string_view kKey = R"("checksum":")", kZeros = "00000000";
  const std::size_t key = bytes_.substr(0, data_offset_).find(kKey), digits = key + kKey.size();
  require(key != std::string_view::npos && digits + kZeros.size() <= data_offset_,
          "damaged: it has no checksum");
  const std::uint32_t crc =
      crc32(bytes_.substr(digits + kZeros.size()), crc32(kZeros, crc32(bytes_.substr(0, digits))));
  char expected[kZeros.size() + 1];
  std::snprintf(expected, sizeof expected, "%08lx", static_cast<unsigned long>(crc));
  require(bytes_.substr(digits, kZeros.size()) == expected,
          "damaged or cut off: its checksum does not match");
}

ByteRange TensorFile::locate(const std::string& name, const char* dtype) const {
  require(header_.contains(name), "the array " + name + " is missing");
  const json& entry = header_.at(name);
  require(entry.at("dtype") == dtype, "the array " + name + " must be " + dtype);
  const json& offsets = entry.at("data_offsets");
  const std::size_t data_size = bytes_.size() - data_offset_;
  const std::size_t begin = read_size(offsets.at(0), "the start of " + name, 0, data_size);
  const std::size_t end = read_size(offsets.at(1), "the end of " + name, begin, data_size);
  return {data_offset_ + begin, end - begin};
}

std::vector<float> TensorFile::floats(const std::string& name,
                                      const std::vector<std::size_t>& shape) const {
  const ByteRange range = locate(name, "F32");
  std::uint64_t size = sizeof(float);
  for (const std::size_t length : shape) size *= length;
  require(header_.at(name).at("shape") == json(shape) && range.size == size,
          "the array " + name + " must have the shape " + json(shape).dump());
  std::vector<float> values(range.size / sizeof(float));
  std::memcpy(values.data(), bytes_.data() + range.offset, range.size);
  require(std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); }),
          "the array " + name + " is not finite");
  return values;
}

ByteRange TensorFile::byte_array(const std::string& name) const { return locate(name, "U8"); }

}  // namespace hypee
