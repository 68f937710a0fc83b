// The layers of a stage. Weights are widened to floats a few at a time, just before their use.
#pragma once

#include "simd/kernels.h"
#include "simd/lanes.h"

namespace hypee {
namespace {  // every instruction set keeps its own copy

template <class Vector>
struct LayersOver {
  using L = Lanes<Vector>;
  static constexpr std::size_t kVectors = kChannelGroup / L::count;  // in a group of channels
  // How many groups of sums stay in registers. So many also hide the latency of an addition.
  static constexpr std::size_t kHeld = L::count == 1 ? 2 : L::count;

  struct Group {
    Vector parts[kVectors];

    HYPEE_INLINE static Group load(const float* from) {
      Group group;
      HYPEE_UNROLL for (std::size_t i = 0; i < kVectors; ++i) {
        group.parts[i] = L::load(from + i * L::count);
      }
      return group;
    }
    HYPEE_INLINE static Group all(float value) {
      Group group;
      HYPEE_UNROLL for (Vector& part : group.parts) part = Vector(value);
      return group;
    }
    HYPEE_INLINE void add_product(const Group& a, const Group& b) {
      HYPEE_UNROLL for (std::size_t i = 0; i < kVectors; ++i) {
        parts[i] = L::multiply_add(a.parts[i], b.parts[i], parts[i]);
      }
    }
    HYPEE_INLINE void add(const Group& other) {
      HYPEE_UNROLL for (std::size_t i = 0; i < kVectors; ++i) parts[i] += other.parts[i];
    }
    HYPEE_INLINE void store(float* to) const {
      HYPEE_UNROLL for (std::size_t i = 0; i < kVectors; ++i) L::store(parts[i], to + i * L::count);
    }
    HYPEE_INLINE void bend(Bend how) {
      if (how == Bend::kNone) return;
      HYPEE_UNROLL for (Vector& x : parts) {
        if (how == Bend::kRelu) {
          x = L::max(x, Vector(0.0f));
          continue;
        }
        const Vector ramp = L::multiply_add(x, Vector(1.0f / 6), Vector(0.5f));
        const Vector gate = L::min(L::max(ramp, Vector(0.0f)), Vector(1.0f));
        x = how == Bend::kHardSwish ? x * gate : gate;
      }
    }
  };

  static void widen(const std::int8_t* __restrict weights, std::size_t count,
                    float* __restrict floats) {
    for (std::size_t i = 0; i < count; ++i) floats[i] = weights[i];
  }

  // Writes a group of sums as the outputs from `channel` on, at `place` in the output.
  HYPEE_INLINE static void finish(const LayerCall& call, const Group& sums, std::size_t channel,
                                  std::size_t place) {
    Group out = Group::load(call.biases + channel);
    out.add_product(sums, Group::load(call.scales + channel));
    out.bend(call.shape.bend);
    if (call.with) out.add(Group::load(call.with + place + channel));
    out.store(call.output + place + channel);
  }

  // With few rows, each row's sum is split into chains, which do not wait for each other.
  template <std::size_t rows>
  static void dense_rows(const LayerCall call, std::size_t row, std::size_t channel) {
    constexpr std::size_t chains = kHeld / rows;
    const std::size_t width = call.shape.channels;
    const std::size_t places = std::size_t{call.shape.frames} * call.shape.bands;
    for (; row + rows <= places; row += rows) {
      const float* input = call.input + row * width;
      Group sums[rows][chains];
      HYPEE_UNROLL for (auto& of_row : sums) HYPEE_UNROLL for (Group& sum : of_row) sum =
          Group::all(0);
      for (std::size_t i = 0; i < width; i += chains) {
        HYPEE_UNROLL for (std::size_t chain = 0; chain < chains; ++chain) {
          const Group weights = Group::load(call.widened + (i + chain) * kChannelGroup);
          HYPEE_UNROLL for (std::size_t r = 0; r < rows; ++r) {
            sums[r][chain].add_product(Group::all(input[r * width + i + chain]), weights);
          }
        }
      }
      HYPEE_UNROLL for (std::size_t r = 0; r < rows; ++r) {
        HYPEE_UNROLL for (std::size_t chain = 1; chain < chains; ++chain) {
          sums[r][0].add(sums[r][chain]);
        }
        finish(call, sums[r][0], channel, (row + r) * call.shape.outputs);
      }
    }
    if constexpr (rows > 1) {
      if (row < places) dense_rows<rows / 2>(call, row, channel);
    }
  }

  static void dense(const LayerCall& call) {
    const std::size_t width = call.shape.channels;
    for (std::size_t channel = 0; channel < call.shape.outputs; channel += kChannelGroup) {
      widen(call.weights + channel * width, width * kChannelGroup, call.widened);
      dense_rows<kHeld>(call, 0, channel);
    }
  }

  // The taps of a filter that fall within an axis, when it is centred on one place.
  struct Taps {
    std::size_t first, end;

    Taps(std::size_t centre, std::size_t length, std::size_t size)
        : first(centre < size / 2 ? size / 2 - centre : 0),
          end(centre + size / 2 < length ? size : length + size / 2 - centre) {}
  };

  // Computes `count` neighbouring bands of one frame, which must have the same taps.
  template <bool is_stem, std::size_t count>
  HYPEE_INLINE static void filter_bands(const LayerCall& call, std::size_t frame, std::size_t band,
                                        std::size_t place) {
    const LayerShape& shape = call.shape;
    const std::size_t size = shape.kernel, outputs = shape.outputs;
    const std::size_t frame_step = is_stem ? 1 : shape.bands * outputs;
    const std::size_t band_step = is_stem ? shape.frames : outputs;
    const Taps in_time(frame, shape.frames, size), in_pitch(band, shape.bands, size);
    for (std::size_t channel = 0; channel < outputs; channel += kChannelGroup) {
      Group sums[count];
      HYPEE_UNROLL for (Group& sum : sums) sum = Group::all(0);
      for (std::size_t t = in_time.first; t < in_time.end; ++t) {
        const float* row =
            call.input + (frame + t - size / 2) * frame_step + (is_stem ? 0 : channel);
        for (std::size_t p = in_pitch.first; p < in_pitch.end; ++p) {
          const Group weights = Group::load(call.widened + (t * size + p) * outputs + channel);
          HYPEE_UNROLL for (std::size_t i = 0; i < count; ++i) {
            const float* x = row + (band + i * shape.band_stride + p - size / 2) * band_step;
            sums[i].add_product(is_stem ? Group::all(*x) : Group::load(x), weights);
          }
        }
      }
      HYPEE_UNROLL for (std::size_t i = 0; i < count; ++i) {
        finish(call, sums[i], channel, place + i * outputs);
      }
    }
  }

  // Takes as many bands from `band` on as it can, up to `count`, and returns how many.
  template <bool is_stem, std::size_t count>
  HYPEE_INLINE static std::size_t filter_some(const LayerCall& call, std::size_t frame,
                                              std::size_t band, std::size_t place) {
    if constexpr (count > 1) {
      const std::size_t reach = call.shape.kernel / 2;
      if (band < reach || band + (count - 1) * call.shape.band_stride + reach >= call.shape.bands) {
        return filter_some<is_stem, count / 2>(call, frame, band, place);
      }
    }
    filter_bands<is_stem, count>(call, frame, band, place);
    return count;
  }

  template <bool is_stem>
  static void filter(const LayerCall& shared) {
    const LayerCall call = shared;  // stores cannot change a copy, so it stays in registers
    const LayerShape& shape = call.shape;
    widen(call.weights, std::size_t{shape.kernel} * shape.kernel * shape.outputs, call.widened);
    std::size_t place = 0;
    for (std::size_t frame = 0; frame < shape.frames; frame += shape.frame_stride) {
      for (std::size_t band = 0; band < shape.bands;) {
        const std::size_t done = filter_some<is_stem, kHeld>(call, frame, band, place);
        band += done * shape.band_stride;
        place += done * shape.outputs;
      }
    }
  }

  static void mean(const LayerCall& call) {
    const std::size_t width = call.shape.channels;
    const std::size_t places = std::size_t{call.shape.frames} * call.shape.bands;
    const Group share = Group::all(1 / static_cast<float>(places));
    for (std::size_t channel = 0; channel < width; channel += kChannelGroup) {
      Group sum = Group::all(0);
      for (std::size_t place = 0; place < places; ++place) {
        sum.add_product(Group::load(call.input + place * width + channel), share);
      }
      sum.store(call.output + channel);
    }
  }

  static void scale(const LayerCall& call) {
    const std::size_t width = call.shape.channels;
    const std::size_t size = std::size_t{call.shape.frames} * call.shape.bands * width;
    for (std::size_t place = 0; place < size; place += width) {
      for (std::size_t i = 0; i < width; i += L::count) {
        L::store(L::load(call.input + place + i) * L::load(call.with + i), call.output + place + i);
      }
    }
  }

  static constexpr LayerKernels table{filter<true>, filter<false>, dense, mean, scale};
};

}  // namespace
}  // namespace hypee
