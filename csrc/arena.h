// Deals out one block of memory. The core has no other.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>

#include "span.h"

namespace hypee {

// With no block it only measures: build the same thing on it first, to learn what the block needs.
class Arena {
 public:
  Arena() = default;
  explicit Arena(void* block) : start_(aligned(reinterpret_cast<std::uintptr_t>(block))) {}

  // Zeroed elements, or none while measuring.
  template <class T>
  Span<T> take(std::uint64_t rows, std::uint64_t columns = 1) {
    static_assert(std::is_trivially_destructible_v<T>);
    T* first = reinterpret_cast<T*>(reserve(rows * columns * sizeof(T)));
    const auto count = static_cast<std::size_t>(is_measuring() ? 0 : rows * columns);
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

  // Room to construct something in, or null while measuring.
  void* reserve(std::uint64_t bytes) {
    const auto place = static_cast<std::uintptr_t>(start_ + used_);
    used_ += aligned(bytes);
    return is_measuring() ? nullptr : reinterpret_cast<void*>(place);
  }

  bool is_measuring() const { return start_ == 0; }
  // Of a block at any address.
  std::uint64_t needed() const { return used_ + kAlignment; }

 private:
  static constexpr std::uint64_t kAlignment = 32;  // the widest vector
  static std::uint64_t aligned(std::uint64_t n) { return (n + kAlignment - 1) & ~(kAlignment - 1); }

  std::uint64_t start_ = 0, used_ = 0;
};

}  // namespace hypee
