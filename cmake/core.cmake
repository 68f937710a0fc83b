# The objects that the Python module and libhypee share, as core_objects.

function(add_part name)
  add_library(hypee_${name} OBJECT ${ARGN})
  target_include_directories(hypee_${name} PRIVATE csrc)
  set(core_objects ${core_objects} $<TARGET_OBJECTS:hypee_${name}> PARENT_SCOPE)
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS csrc/*.cpp)
add_part(core ${core_sources} csrc/simd/dispatch.cpp)
set(api_sources csrc/api/model.cpp csrc/api/detector.cpp csrc/api/downmix.cpp)

# Compiles the one kernel source again for an instruction set; further arguments are its flags.
macro(add_kernels name vector)
  add_part(${name} csrc/simd/kernels.cpp)
  target_compile_definitions(hypee_${name} PRIVATE HYPEE_KERNELS=${name} "HYPEE_VECTOR=${vector}")
  target_compile_options(hypee_${name} PRIVATE ${ARGN})
  if(NOT "${vector}" STREQUAL float)
    string(TOUPPER ${name} upper)
    target_compile_definitions(hypee_core PRIVATE HYPEE_HAS_${upper})
    target_compile_definitions(hypee_${name} PRIVATE HYPEE_USES_XSIMD)
    target_link_libraries(hypee_${name} PRIVATE xsimd)
    target_link_libraries(hypee_core PRIVATE xsimd)
  endif()
endmacro()

add_kernels(plain float)
if(NOT hosted)
  return()
endif()

if(NOT TARGET xsimd)
  message(WARNING "hypee: xsimd 14 was not found, so only the plain kernels are built, which are slower")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_kernels(sse2 "xsimd::batch<float,xsimd::sse2>")
  add_kernels(avx2 "xsimd::batch<float,xsimd::fma3<xsimd::avx2>>"
              "$<IF:$<CXX_COMPILER_ID:MSVC>,/arch:AVX2,-mavx2$<SEMICOLON>-mfma>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_kernels(neon "xsimd::batch<float,xsimd::neon64>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(armv[78]|aarch64)")
  add_kernels(neon "xsimd::batch<float,xsimd::neon>" -march=armv7-a -mfpu=neon)
endif()

file(GLOB reader_sources CONFIGURE_DEPENDS csrc/bundle/*.cpp)
add_part(reader ${reader_sources})
set_target_properties(hypee_reader PROPERTIES UNITY_BUILD ON) # the JSON header is slow to compile
target_link_libraries(hypee_reader PRIVATE nlohmann_json::nlohmann_json)
