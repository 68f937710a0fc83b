// Reads the safetensors layout from memory: a header length, a JSON header, then the arrays.
#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/image_builder.h"
#include "model.h"

namespace hypee {

// Parses JSON, refusing so many values, or nesting so deep, that they could exhaust memory.
nlohmann::json parse_json(std::string_view text);

// The whole number in `value`, which must be `least` to `most`.
Size read_size(const nlohmann::json& value, const std::string& name, std::size_t least,
               std::size_t most);

Size size_field(const nlohmann::json& object, const char* key, std::size_t least, std::size_t most);
std::string text_field(const nlohmann::json& object, const char* key);
const nlohmann::json& list_field(const nlohmann::json& object, const char* key, std::size_t least,
                                 std::size_t most);

// Every method throws std::invalid_argument or nlohmann::json::exception on a damaged file.
class TensorFile {
 public:
  // `bytes` must outlive this object.
  explicit TensorFile(std::string_view bytes);

  // An entry of the header's metadata, or "" if there is none.
  std::string metadata(const std::string& key) const;
  // The `checksum` entry is the CRC-32 of the file with that entry's eight digits as zeros.
  void verify_checksum() const;

  // Copies an array of floats or of int8 into an image, once it is known to have that shape.
  template <class T>
  Span<T> copy(const std::string& name, const std::vector<std::size_t>& shape, ImageBuilder& image,
               Stored<T>& place) const;
  std::vector<float> floats(const std::string& name, std::size_t count) const;
  ByteRange byte_array(const std::string& name) const;

 private:
  ByteRange locate(const std::string& name, const char* dtype) const;
  template <class T>
  std::string_view content(const std::string& name, const std::vector<std::size_t>& shape) const;

  std::string_view bytes_;
  std::size_t data_offset_;
  nlohmann::json header_;
};

}  // namespace hypee
