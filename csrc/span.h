// Arrays that own nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hypee {

template <class T>
class Span {
 public:
  Span() = default;
  Span(T* data, std::size_t size) : data_(data), size_(size) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

// A model's counts have one width everywhere, so that its image suits any processor.
using Size = std::uint32_t;

// An array within a model's image. It knows its elements by their distance from itself, so the
// image can move as a whole, but this cannot be copied out of it.
template <class T>
class Stored {
 public:
  Stored() = default;
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;

  const T* data() const {
    return reinterpret_cast<const T*>(reinterpret_cast<std::uintptr_t>(this) + offset_);
  }
  std::size_t size() const { return size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  const T& back() const { return data()[size_ - 1]; }

 private:
  friend class ImageBuilder;
  Size offset_ = 0, size_ = 0;
};

}  // namespace hypee
