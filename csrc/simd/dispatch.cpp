#include "simd/kernels.h"

#if defined(HYPEE_HAS_AVX2) || defined(HYPEE_HAS_NEON)
#include <xsimd/xsimd.hpp>
#endif

namespace hypee {

namespace kernels {
extern const Kernels plain, sse2, avx2, neon;
}

const Kernels* supported_kernels(std::size_t rank) {
  const Kernels* const tables[] = {
      &kernels::plain,
#ifdef HYPEE_HAS_SSE2
      &kernels::sse2,
#endif
#ifdef HYPEE_HAS_AVX2
      xsimd::available_architectures().fma3_avx2 ? &kernels::avx2 : nullptr,
#endif
#ifdef HYPEE_HAS_NEON
      sizeof(void*) == 8 || xsimd::available_architectures().neon ? &kernels::neon : nullptr,
#endif
  };
  return rank < sizeof tables / sizeof *tables ? tables[rank] : nullptr;
}

const Kernels& fastest_kernels() {
  std::size_t rank = 0;
  while (supported_kernels(rank + 1)) ++rank;
  return *supported_kernels(rank);
}

}  // namespace hypee
