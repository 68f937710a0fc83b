// A power-of-two real FFT that allocates nothing. Each lane of a vector is a signal of its own.
#pragma once

#include "simd/kernels.h"

namespace hypee {
namespace {  // every instruction set keeps its own copy

template <class Vector>
struct Complex {
  Vector re, im;

  Complex operator+(const Complex& other) const { return {re + other.re, im + other.im}; }
  Complex operator-(const Complex& other) const { return {re - other.re, im - other.im}; }
  Complex operator*(const Complex& w) const {
    return {re * w.re - im * w.im, re * w.im + im * w.re};
  }
  Complex times_minus_i() const { return {im, -re}; }
  Complex conjugate() const { return {re, -im}; }
  Vector power() const { return re * re + im * im; }
};

template <class Vector>
Complex<Vector> twiddle(const MelPlan& plan, std::size_t k) {
  return {Vector(plan.cosines[k]), Vector(plan.sines[k])};
}

// Transforms fft_size / 2 points in place, leaving them in bit-reversed order.
template <class Vector>
void complex_fft(const MelPlan& plan, Complex<Vector>* z) {
  const std::size_t size = plan.fft_size / 2;
  std::size_t span = size;
  // Two radix-2 steps per pass halve the loads and stores.
  for (; span >= 4; span /= 4) {
    const std::size_t quarter = span / 4, step = plan.fft_size / span;
    for (std::size_t k = 0; k < quarter; ++k) {
      const auto w1 = twiddle<Vector>(plan, k * step);
      const auto w2 = twiddle<Vector>(plan, 2 * k * step);
      const auto w3 = twiddle<Vector>(plan, 3 * k * step);
      for (std::size_t i = k; i < size; i += span) {
        auto &a = z[i], &b = z[i + quarter], &c = z[i + 2 * quarter], &d = z[i + 3 * quarter];
        const auto even_sum = a + c, even_difference = a - c;
        const auto odd_sum = b + d, odd_difference = (b - d).times_minus_i();
        a = even_sum + odd_sum;
        b = (even_sum - odd_sum) * w2;
        c = (even_difference + odd_difference) * w1;
        d = (even_difference - odd_difference) * w3;
      }
    }
  }
  for (std::size_t i = 0; span == 2 && i < size; i += 2) {
    const auto a = z[i], b = z[i + 1];
    z[i] = a + b;
    z[i + 1] = a - b;
  }
}

// The powers of the bins below Nyquist. `z` holds the signal, even samples as real parts and odd
// ones as imaginary parts, and is overwritten.
template <class Vector>
void power_spectrum(const MelPlan& plan, Complex<Vector>* z, Vector* powers) {
  complex_fft(plan, z);
  const std::size_t size = plan.fft_size / 2;
  powers[0] = (z[0].re + z[0].im) * (z[0].re + z[0].im);
  for (std::size_t k = 1; k <= size / 2; ++k) {
    const auto low = z[plan.reversed[k]], high = z[plan.reversed[size - k]].conjugate();
    const auto even = low + high, odd = (low - high).times_minus_i() * twiddle<Vector>(plan, k);
    powers[k] = (even + odd).power() * Vector(0.25f);
    powers[size - k] = (even - odd).power() * Vector(0.25f);
  }
}

}  // namespace
}  // namespace hypee
