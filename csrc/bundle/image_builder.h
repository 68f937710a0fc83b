// Lays out a model and its arrays as one image.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "bundle/require.h"
#include "model.h"

namespace hypee {

class ImageBuilder {
 public:
  // Nothing may move as the image grows, so it sets room aside, of which most is never touched. No
  // bundle needs this much unless it lists the same bytes as several arrays.
  explicit ImageBuilder(std::size_t bundle_size)
      : capacity_(std::min<std::size_t>(bundle_size, HYPEE_MOST_BYTES / 4) * 4 + (1 << 16)),
        block_(new std::byte[capacity_]),
        image_(*new (take(sizeof(Image))) Image) {}

  Model& model() { return image_.model; }

  // Gives `place`, which must lie in this image, that many zeroed elements.
  template <class T>
  Span<T> add(Stored<T>& place, std::size_t count) {
    std::byte* first = take(std::uint64_t{count} * sizeof(T));
    place.offset_ = static_cast<Size>(first - reinterpret_cast<std::byte*>(&place));
    place.size_ = static_cast<Size>(count);
    return {reinterpret_cast<T*>(first), count};
  }

  std::vector<std::uint64_t> finish() {
    image_.mark = kImageMark;
    image_.layout = kImageLayout;
    image_.size = static_cast<Size>(used_);
    image_.checksum = checksum_of(image_);
    std::vector<std::uint64_t> words(used_ / sizeof(std::uint64_t));
    std::memcpy(words.data(), block_.get(), used_);
    return words;
  }

 private:
  std::byte* take(std::uint64_t bytes) {
    bytes = (bytes + 7) / 8 * 8;
    require(bytes <= capacity_ - used_, "damaged: its arrays are larger than it is");
    std::byte* first = block_.get() + used_;
    std::memset(first, 0, static_cast<std::size_t>(bytes));
    used_ += static_cast<std::size_t>(bytes);
    return first;
  }

  std::size_t capacity_, used_ = 0;
  std::unique_ptr<std::byte[]> block_;
  Image& image_;
};

}  // namespace hypee
