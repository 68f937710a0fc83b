// Gives a part of the core its block of memory, from the heap.
#pragma once

#include <memory>
#include <new>

#include "arena.h"
#include "bundle/require.h"
#include "hypee.h"

namespace hypee::python {

template <class T>
class Owned {
 public:
  // `build` makes a T from an arena, and is called twice.
  template <class Build>
  explicit Owned(Build build) {
    static_assert(std::is_trivially_destructible_v<T>);
    Arena measure;
    measure.reserve(sizeof(T));
    build(measure);
    require(measure.needed() <= HYPEE_MOST_BYTES, "a detector would take over 1 GiB");
    block_.reset(new std::byte[static_cast<std::size_t>(measure.needed())]);
    Arena arena(block_.get());
    void* place = arena.reserve(sizeof(T));
    value_ = new (place) T(build(arena));
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }

 private:
  std::unique_ptr<std::byte[]> block_;
  T* value_;
};

}  // namespace hypee::python
