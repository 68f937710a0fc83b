cmake_minimum_required(VERSION 3.20)
project(hypee LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT MSVC)
  # Nothing reads the floating-point flags, and keeping them exact stops loops from vectorising.
  add_compile_options(-Wall -Wextra -Wpedantic -fno-trapping-math)
endif()

if(SKBUILD)
  # A wheel takes its headers from the packages that pyproject.toml installs for the build.
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  function(add_python_headers target package folder)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c
              "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
      OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${root}/${folder}")
  endfunction()
  add_python_headers(xsimd pythran .)
  add_python_headers(nlohmann_json::nlohmann_json nlohmann_json include)
else()
  find_package(xsimd 14 CONFIG REQUIRED)
  find_package(nlohmann_json 3.11 CONFIG REQUIRED)
endif()

file(GLOB core_sources CONFIGURE_DEPENDS csrc/*.cpp)
add_library(hypee_core STATIC ${core_sources} csrc/simd/dispatch.cpp)
target_include_directories(hypee_core PUBLIC csrc)
target_link_libraries(hypee_core PRIVATE xsimd nlohmann_json::nlohmann_json)

# Compiles the one kernel source again for an instruction set; further arguments are its flags.
function(add_kernels name vector)
  add_library(kernels_${name} OBJECT csrc/simd/kernels.cpp)
  target_include_directories(kernels_${name} PRIVATE csrc)
  target_link_libraries(kernels_${name} PRIVATE xsimd)
  target_compile_definitions(kernels_${name} PRIVATE HYPEE_KERNELS=${name} "HYPEE_VECTOR=${vector}")
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_sources(hypee_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
  string(TOUPPER ${name} upper)
  target_compile_definitions(hypee_core PRIVATE HYPEE_HAS_${upper})
endfunction()

add_kernels(plain float)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_kernels(sse2 "xsimd::batch<float,xsimd::sse2>")
  add_kernels(avx2 "xsimd::batch<float,xsimd::fma3<xsimd::avx2>>"
              "$<IF:$<CXX_COMPILER_ID:MSVC>,/arch:AVX2,-mavx2;-mfma>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  add_kernels(neon "xsimd::batch<float,xsimd::neon64>")
endif()

if(SKBUILD)
  file(GLOB binding_sources CONFIGURE_DEPENDS csrc/python/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE hypee_core)
  install(TARGETS _core LIBRARY DESTINATION hypee)
endif()
