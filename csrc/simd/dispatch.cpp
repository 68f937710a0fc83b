#include <stdexcept>
#include <string>
#include <xsimd/xsimd.hpp>

#include "simd/kernels.h"

namespace hypee {

namespace kernels {
extern const Kernels plain, sse2, avx2, neon;
}

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported{&kernels::plain};
#ifdef HYPEE_HAS_SSE2
  supported.push_back(&kernels::sse2);
#endif
#ifdef HYPEE_HAS_AVX2
  if (xsimd::available_architectures().fma3_avx2) supported.push_back(&kernels::avx2);
#endif
#ifdef HYPEE_HAS_NEON
  supported.push_back(&kernels::neon);
#endif
  return supported;
}

const Kernels& find_kernels(std::string_view name) {
  const auto supported = supported_kernels();
  if (name.empty()) return *supported.back();
  std::string names;
  for (const Kernels* table : supported) {
    if (name == table->name) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("this processor has no instruction set '" + std::string(name) +
                              "'; choose from " + names);
}

}  // namespace hypee
