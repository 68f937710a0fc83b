#include "bundle/tensor_file.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "bundle/bundle.h"
#include "bundle/require.h"
#include "crc32.h"

namespace hypee {
namespace {

using nlohmann::json;

constexpr std::size_t kLengthBytes = 8, kLargestHeader = 16 << 20;
constexpr std::size_t kMostJsonValues = 1 << 20;
constexpr int kDeepestJson = 32;

// Before the parser takes memory. Its own way of limiting depth takes quadratic time.
void check_extent(std::string_view text) {
  std::size_t values = 0;
  int depth = 0, deepest = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    i += is_quoted && next == '\\';
    is_quoted ^= next == '"';
    if (is_quoted) continue;
    const bool opens = next == '[' || next == '{';
    values += opens || next == ',';
    depth += opens - (next == ']' || next == '}');
    deepest = std::max(deepest, depth);
  }
  require(deepest <= kDeepestJson, "damaged: its JSON is nested too deeply");
  require(values <= kMostJsonValues, "damaged: its JSON holds over a million values");
}

}  // namespace

std::size_t header_end(std::string_view start, std::uint64_t file_size) {
  require(file_size > 0, "the file is empty");
  require(file_size <= HYPEE_MOST_BYTES, "not a hypee bundle, which is a file of at most 1 GiB");
  require(start.size() > kLengthBytes && start[kLengthBytes] == '{', "not a hypee bundle");
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < kLengthBytes; ++i) {
    length |= std::uint64_t{static_cast<unsigned char>(start[i])} << 8 * i;
  }
  require(length <= kLargestHeader, "not a hypee bundle");
  require(length <= file_size - kLengthBytes, "damaged: it is cut off within its header");
  return kLengthBytes + static_cast<std::size_t>(length);
}

json parse_json(std::string_view text) {
  check_extent(text);
  json parsed = json::parse(text, nullptr, /*allow_exceptions=*/false);
  require(parsed.is_object(), "damaged: its header is not valid JSON");
  return parsed;
}

Size read_size(const json& value, const std::string& name, std::size_t least, std::size_t most) {
  require(value.is_number_unsigned() && value.get<std::uint64_t>() >= least &&
              value.get<std::uint64_t>() <= most,
          name + " must be a whole number from " + std::to_string(least) + " to " +
              std::to_string(most));
  return value.get<Size>();
}

Size size_field(const json& object, const char* key, std::size_t least, std::size_t most) {
  return read_size(object.at(key), key, least, most);
}

std::string text_field(const json& object, const char* key) {
  return object.at(key).get<std::string>();
}

const json& list_field(const json& object, const char* key, std::size_t least, std::size_t most) {
  const json& list = object.at(key);
  const std::string count =
      std::to_string(least) + (least == most ? "" : " to " + std::to_string(most));
  require(list.is_array() && list.size() >= least && list.size() <= most,
          std::string(key) + " must be a list of " + count);
  return list;
}

TensorFile::TensorFile(std::string_view bytes)
    : bytes_(bytes),
      data_offset_(header_end(bytes, bytes.size())),
      header_(parse_json(bytes.substr(kLengthBytes, data_offset_ - kLengthBytes))) {}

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
  return {static_cast<Size>(data_offset_ + begin), static_cast<Size>(end - begin)};
}

template <class T>
std::string_view TensorFile::content(const std::string& name,
                                     const std::vector<std::size_t>& shape) const {
  const ByteRange range = locate(name, std::is_same_v<T, float> ? "F32" : "I8");
  std::uint64_t size = sizeof(T);
  for (const std::size_t length : shape) size *= length;
  require(header_.at(name).at("shape") == json(shape) && range.size == size,
          "the array " + name + " must have the shape " + json(shape).dump());
  const std::string_view bytes = bytes_.substr(range.offset, range.size);
  bool is_finite = true;
  for (std::size_t i = 0; std::is_same_v<T, float> && i < bytes.size(); i += sizeof(float)) {
    float value;
    std::memcpy(&value, bytes.data() + i, sizeof value);
    is_finite &= std::isfinite(value);
  }
  require(is_finite, "the array " + name + " is not finite");
  return bytes;
}

template <class T>
Span<T> TensorFile::copy(const std::string& name, const std::vector<std::size_t>& shape,
                         ImageBuilder& image, Stored<T>& place) const {
  const std::string_view bytes = content<T>(name, shape);
  const Span<T> values = image.add(place, bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template Span<float> TensorFile::copy(const std::string&, const std::vector<std::size_t>&,
                                      ImageBuilder&, Stored<float>&) const;
template Span<std::int8_t> TensorFile::copy(const std::string&, const std::vector<std::size_t>&,
                                            ImageBuilder&, Stored<std::int8_t>&) const;

std::vector<float> TensorFile::floats(const std::string& name, std::size_t count) const {
  const std::string_view bytes = content<float>(name, {count});
  std::vector<float> values(count);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

ByteRange TensorFile::byte_array(const std::string& name) const { return locate(name, "U8"); }

}  // namespace hypee
