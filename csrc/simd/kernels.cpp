// Compiled once per instruction set, with HYPEE_VECTOR as its vector type.
//
// Call no function template of the standard library here: the linker keeps one copy of each, and
// might pick the one that was compiled for an instruction set that the processor lacks.
#include "simd/kernels.h"

#include "simd/fft.h"
#include "simd/lanes.h"
#include "simd/layer_kernels.h"

namespace hypee {
namespace {

using Vector = HYPEE_VECTOR;
using L = Lanes<Vector>;
static_assert(L::count <= kMaxLanes);

// Lays `frames` frames side by side, one per lane. Spare lanes repeat the last frame.
void interleave(const MelPlan& plan, const float* samples, std::size_t frames, Vector* signal) {
  const float* starts[L::count];
  for (std::size_t lane = 0; lane < L::count; ++lane) {
    starts[lane] = samples + (lane < frames ? lane : frames - 1) * plan.frame_hop;
  }
  for (std::size_t next = 0; next < plan.window_size; next += L::count) {
    // The last block steps back, so that it reads nothing past the window.
    const std::size_t i = next + L::count <= plan.window_size ? next : plan.window_size - L::count;
    Vector block[L::count];
    for (std::size_t lane = 0; lane < L::count; ++lane) block[lane] = L::load(starts[lane] + i);
    L::transpose(block);
    for (std::size_t lane = 0; lane < L::count; ++lane) signal[i + lane] = block[lane];
  }
}

// Removing each frame's mean keeps a DC offset out of the low bands.
Vector frame_mean(const MelPlan& plan, const Vector* signal) {
  Vector even_sum(0.0f), odd_sum(0.0f);
  for (std::size_t i = 0; i < plan.window_size; i += 2) {
    even_sum += signal[i];
    odd_sum += signal[i + 1];
  }
  return (even_sum + odd_sum) / Vector(static_cast<float>(plan.window_size));
}

void center_and_window(const MelPlan& plan, Vector* signal, Complex<Vector>* z) {
  Vector mean = plan.removes_mean ? frame_mean(plan, signal) : Vector(0.0f);
  if (plan.pre_emphasis != 0) {
    Vector previous = signal[0] - mean;
    for (std::size_t i = 0; i < plan.window_size; ++i) {
      const Vector current = signal[i] - mean;
      signal[i] = current - previous * Vector(plan.pre_emphasis);
      previous = current;
    }
    mean = Vector(0.0f);
  }
  std::size_t i = 0;
  for (; i < plan.window_size; i += 2) {
    z[i / 2] = {(signal[i] - mean) * Vector(plan.window[i]),
                (signal[i + 1] - mean) * Vector(plan.window[i + 1])};
  }
  for (; i < plan.fft_size; i += 2) z[i / 2] = {Vector(0.0f), Vector(0.0f)};
}

void write_bands(const MelPlan& plan, const Vector* powers, std::size_t frames, float* out,
                 std::size_t out_stride) {
  const float* weight = plan.filter_weights;
  for (std::size_t band = 0; band < plan.bands; ++band, out += out_stride) {
    const MelFilter filter = plan.filters[band];
    Vector energy(plan.adds_floor ? plan.floor : 0.0f);
    for (std::size_t i = 0; i < filter.bin_count; ++i) {
      energy += powers[filter.first_bin + i] * Vector(*weight++);
    }
    energy = L::max(energy, Vector(plan.floor));
    const Vector level = (L::log(energy) + Vector(plan.offset)) * Vector(plan.scale);
    if (frames >= L::count) {
      L::store(level, out);
    } else {
      float levels[L::count];
      L::store(level, levels);
      for (std::size_t lane = 0; lane < frames; ++lane) out[lane] = levels[lane];
    }
  }
}

void log_mel(const MelPlan& plan, const float* samples, std::size_t frames, float* out,
             std::size_t out_stride, float* scratch) {
  const std::size_t padding = (0 - reinterpret_cast<std::uintptr_t>(scratch)) % sizeof(Vector);
  auto* signal = reinterpret_cast<Vector*>(scratch + padding / sizeof(float));
  auto* z = reinterpret_cast<Complex<Vector>*>(signal);
  Vector* powers = signal + plan.fft_size;
  for (std::size_t first = 0; first < frames; first += L::count) {
    interleave(plan, samples + first * plan.frame_hop, frames - first, signal);
    center_and_window(plan, signal, z);
    power_spectrum(plan, z, powers);
    if (plan.sums_magnitudes) {
      for (std::size_t bin = 0; bin < plan.fft_size / 2; ++bin) powers[bin] = L::sqrt(powers[bin]);
    }
    write_bands(plan, powers, frames - first, out + first, out_stride);
  }
}

void multiply(const float* matrix, std::size_t rows, std::size_t columns, const float* x,
              float* y) {
  constexpr std::size_t kChains = 4;  // independent sums hide the latency of an addition
  for (std::size_t row = 0; row < rows; ++row, matrix += columns) {
    Vector sums[kChains] = {};
    std::size_t i = 0;
    while (i + kChains * L::count <= columns) {
      for (Vector& sum : sums) {
        sum += L::load(matrix + i) * L::load(x + i);
        i += L::count;
      }
    }
    float total = L::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < columns; ++i) total += matrix[i] * x[i];
    y[row] = total;
  }
}

template <class V>
std::size_t pool_from(std::size_t i, const float* x, std::size_t size, float weight, float* sum,
                      float* peak) {
  for (; i + Lanes<V>::count <= size; i += Lanes<V>::count) {
    const V value = Lanes<V>::load(x + i);
    Lanes<V>::store(Lanes<V>::load(sum + i) + value * V(weight), sum + i);
    Lanes<V>::store(Lanes<V>::max(Lanes<V>::load(peak + i), value), peak + i);
  }
  return i;
}

void pool(const float* x, std::size_t size, float weight, float* sum, float* peak) {
  const std::size_t done = pool_from<Vector>(0, x, size, weight, sum, peak);
  pool_from<float>(done, x, size, weight, sum, peak);
}

}  // namespace

#define HYPEE_QUOTE(name) #name
#define HYPEE_NAME_OF(macro) HYPEE_QUOTE(macro)

namespace kernels {
extern const Kernels HYPEE_KERNELS{HYPEE_NAME_OF(HYPEE_KERNELS), log_mel, multiply, pool,
                                   LayersOver<Vector>::table};
}

}  // namespace hypee
